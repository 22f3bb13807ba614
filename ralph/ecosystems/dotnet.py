"""C# and F#, with the .NET SDK."""

import re
import shlex

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commit_files import Folder
from ralph.ecosystems.package import Package, Role
from ralph.ecosystems.places import Places

_SOLUTIONS = ("*.sln", "*.slnx")
_PROJECTS = ("*.csproj", "*.fsproj")
_TEST_LIBRARY = re.compile(r"Microsoft\.NET\.Test\.Sdk|xunit|nunit|mstest|tunit|IsTestProject", re.IGNORECASE)


class Dotnet(Ecosystem):
    name = ".NET"
    manifests = (*_SOLUTIONS, *_PROJECTS)
    suffixes = (".cs", ".fs", ".razor", ".cshtml")
    tools = {"dotnet": "Install the .NET SDK from https://dotnet.microsoft.com"}
    tests_are_packages = True
    outputs = ("bin", "obj")
    caches = {"dotnet": ("~/.nuget/packages", "~/.local/share/NuGet", "$NUGET_PACKAGES")}
    judges = ("*.runsettings", "*.ruleset")

    def package(self, folder: Folder) -> Package | None:
        solutions = folder.matching(*_SOLUTIONS)
        name = min(solutions or folder.matching(*_PROJECTS), key=len)
        if not solutions and any(name in parent.text(*parent.matching(*_SOLUTIONS)) for parent in folder.parents):
            return None
        target = shlex.quote(name)
        package = Package(folder.path, "dotnet")
        package.add(Role.INSTALL, f"dotnet restore {target}")
        package.add(Role.BUILD, f"dotnet build {target} --no-restore")
        projects = "".join(each.text(*each.matching(*_PROJECTS)) for each in folder.walk())
        if _TEST_LIBRARY.search(projects) or re.search(r"Tests?\.[cf]sproj", f"{name} {folder.text(name)}"):
            package.add(Role.TEST, f"dotnet test {target} --no-restore")
        return package

    def adjust(self, env: dict[str, str], places: Places) -> None:
        if places.wall:  # it writes to its home at every start, and the user's is read-only
            env.setdefault("NUGET_PACKAGES", f"{env.get('HOME', '')}/.nuget/packages")
            env.setdefault("DOTNET_CLI_HOME", str(places.cache))
