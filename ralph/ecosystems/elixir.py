"""Elixir, with Mix."""

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commit_files import Folder
from ralph.ecosystems.package import Package, Role


class Elixir(Ecosystem):
    name = "Elixir"
    manifests = ("mix.exs",)
    suffixes = (".ex", ".exs", ".heex")
    tools = {"mix": "Install Elixir from https://elixir-lang.org"}
    outputs = ("deps", "_build")
    caches = {"mix": ("~/.hex/packages",)}
    cache_files = ("~/.hex/cache.ets",)
    judges = (".credo.exs", ".formatter.exs")

    def package(self, folder: Folder) -> Package | None:
        if any("apps_path" in parent.text("mix.exs") for parent in folder.parents):
            return None
        package = Package(folder.path, "mix")
        package.add(Role.INSTALL, "mix deps.get")
        package.add(Role.TEST, "mix test")
        return package
