"""Node.js, with npm, pnpm, Yarn or bun."""

from collections.abc import Collection, Mapping
from pathlib import Path

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commit_files import Folder
from ralph.ecosystems.grafting import graft_json
from ralph.ecosystems.node import checks, environment, workspace
from ralph.ecosystems.node.environment import PNPM_HOME
from ralph.ecosystems.node.reporters import Jest, NodeTest
from ralph.ecosystems.node.scripts import Script, calls
from ralph.ecosystems.package import Package, in_folder
from ralph.ecosystems.places import Places

_TAKE_A_PORT = (
    *("vite", "next", "nuxt", "nuxi", "astro", "ng", "remix", "react-router", "gatsby", "webpack"),
    *("webpack-dev-server", "vue-cli-service", "parcel", "docusaurus", "vitepress", "expo", "rsbuild", "http-server"),
)
_READ_THE_PORT = ("react-scripts", "craco", "serve")
_ONLY_COMPILE = ("tsc", "tsup", "tsdown", "rollup", "unbuild")
_WITH_PAGES = ("vite", "next", "nuxt", "react-dom", "vue", "svelte", "astro", "@angular/core", "ejs", "pug")
_NOT_THE_APP = ("laravel-vite-plugin", "electron")
_CONFIGURED_TOOLS = ("jest", "vitest", "vite", "babel", "ava", "karma", "playwright", "cypress")
_CONFIGURED_LINTERS = ("eslint", "prettier", "stylelint", "xo", "knip")
_JUDGING_KEYS = (
    *("jest", "vitest", "mocha", "ava", "tap", "nyc", "c8", "babel", "wireit", "config"),
    *("eslintConfig", "eslintIgnore", "prettier", "stylelint", "xo", "standard", "tsd"),
)
_COREPACK = "Run `corepack enable`, or `npm install -g {0}`"


class Node(Ecosystem):
    name = "Node"
    manifests = ("package.json",)
    suffixes = checks.SUFFIXES
    tools = {
        **dict.fromkeys(("node", "npm", "npx"), "Install Node.js from https://nodejs.org"),
        **{name: _COREPACK.format(name) for name in ("pnpm", "yarn")},
        "bun": "Run `npm install -g bun`",
    }
    programs = ("npm", "npx", "pnpm", "yarn", "bun")
    installed = {"node_modules": (".package-lock.json", ".modules.yaml", ".yarn-*", ".bin")}
    outputs = (
        *("node_modules", "dist", "build", "out", "coverage"),
        *(".next", ".nuxt", ".svelte-kit", ".turbo", ".yarn"),
    )
    caches = {
        "npm": ("~/.npm", "$npm_config_cache", "$NPM_CONFIG_CACHE", "$COREPACK_HOME", "$PLAYWRIGHT_BROWSERS_PATH"),
        "pnpm": (PNPM_HOME + "/store", PNPM_HOME + "/.tools", "$PNPM_HOME/store", "$XDG_DATA_HOME/pnpm/store"),
        "yarn": ("~/.yarn/berry", "$YARN_CACHE_FOLDER", "$YARN_GLOBAL_FOLDER"),
        "bun": ("~/.bun/install/cache", "$BUN_INSTALL/install/cache", "$BUN_INSTALL_CACHE_DIR"),
    }
    reporters = (Jest, NodeTest)
    judges = (
        *(f"{tool}.*conf*" for tool in (*_CONFIGURED_TOOLS, *_CONFIGURED_LINTERS)),
        *(f".{tool}rc*" for tool in ("mocha", "nyc", "c8", "tap", "babel", "oxlint", *_CONFIGURED_LINTERS)),
        *(f".{tool}ignore" for tool in _CONFIGURED_LINTERS),
        *("jest.setup.*", "jest-setup.*", "vitest.setup.*", "vitest-setup.*", "setupTests.*", "vitest.workspace.*"),
        *("tsconfig*.json", "jsconfig.json", "biome.json*", "knip.json*", "turbo.json*", "nx.json", "bunfig.toml"),
        ".npmrc",  # it names the shell that runs the scripts
    )
    part_judges = ("package.json",)
    script_runners = (*workspace.MANAGERS, "turbo", "lerna", "nx")

    def package(self, folder: Folder) -> Package | None:
        declares = workspace.scripts(folder) or workspace.dependencies(folder) or workspace.members(folder)
        is_marker = not declares and workspace.root_of(folder) == folder and folder.json("package.json") is not None
        if is_marker and folder.path:
            return None  # such as {"type": "module"}
        if workspace.has_lost_its_workspace(folder):
            return Package(folder.path, workspace.manager(folder))
        steps = [*workspace.install(folder), *checks.preparation(folder), *checks.checks(folder)]
        return Package(folder.path, workspace.manager(folder), steps, _dev_server(folder))

    def scripts(self, folder: Folder) -> Mapping[str, str]:
        return workspace.scripts(folder)

    def with_judges_of(self, other: str, text: str, name: str, scripts: Collection[str]) -> str:
        return graft_json(other, text, [*([key] for key in _JUDGING_KEYS), *(["scripts", each] for each in scripts)])

    def credentials(self) -> list[Path]:
        return environment.credentials()

    def adjust(self, env: dict[str, str], places: Places) -> None:
        environment.adjust(env, places)


def _dev_server(folder: Folder) -> str:
    declared = workspace.dependencies(folder)
    if any(name in declared for name in _NOT_THE_APP):
        return ""
    for name in filter(workspace.scripts(folder).__contains__, ("dev", "start", "serve")):
        found = calls(Script(folder, name))
        if not found or any(call.folder != folder for call in found):
            continue  # it starts other packages, which have their own
        program = (found[-1].words or [""])[0]
        if program in _ONLY_COMPILE and len(found) == 1:
            continue
        command = workspace.run(folder, name)
        is_last_word = len(found[-1].through) == 1 and "concurrently" not in workspace.scripts(folder)[name]
        if program in _TAKE_A_PORT and is_last_word:
            return in_folder(folder.path, workspace.with_options(folder, command, "--port $PORT"))
        if not is_last_word and any((call.words or [""])[0] in _TAKE_A_PORT for call in found):
            # It starts a back end too, which must stay where the front end looks for it.
            return in_folder(folder.path, f"unset PORT && {command}")
        has_pages = any(each in declared for each in _WITH_PAGES) or folder.has_folder("public")
        if program in _READ_THE_PORT or (name == "dev" and (has_pages or "index.html" in folder)):
            return in_folder(folder.path, command)
    return ""
