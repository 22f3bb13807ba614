"""PHP, with Composer, and Laravel."""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterable, Mapping

from ralph import files
from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commands import cannot_run_unattended, is_idle, role_of
from ralph.ecosystems.commit_files import Folder, strings, table
from ralph.ecosystems.grafting import graft_json
from ralph.ecosystems.package import Package, Role, in_folder
from ralph.ecosystems.reporting import Case, Reporter, junit_cases
from ralph.ecosystems.workflows import ci_runs

_KEY = "{ test -f .env || { cp .env.example .env && php artisan key:generate --no-interaction; }; }"
_DATABASE = "database/database.sqlite"


class PhpUnit(Reporter):
    """It takes no options from a variable, so templates/reporters/prepend.php gives them."""

    runner = "phpunit"
    settings = ("composer.json", "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")

    def prepare(self) -> None:
        run = self.run
        has_own_report = any(re.search('<junit |type="junit"', text) for _, text in run.texts(*self.settings))
        if has_own_report or not (run.places.holds(*self.settings) or "phpunit" in run.command):
            return
        folder = run.reports / "php"
        folder.mkdir()
        script = shutil.copy(files.TEMPLATES / "reporters/prepend.php", folder)
        (folder / "ralph.ini").write_bytes(os.fsencode(f'auto_prepend_file = "{script}"\n'))
        if self.only:
            methods = (re.sub(r" with data set.*", "", name).rpartition("::")[2] for name in self.only)
            (folder / "only").write_text(f"/{'|'.join(map(re.escape, methods))}/", errors="replace")
        # An empty entry stands for PHP's own folder.
        run.env["PHP_INI_SCAN_DIR"] = f"{run.env.get('PHP_INI_SCAN_DIR', '')}{os.pathsep}{folder}"

    def cases(self) -> Iterable[Case]:
        return junit_cases(self.run.reports.glob("php/*.xml"))


class Php(Ecosystem):
    name = "PHP"
    manifests = ("composer.json",)
    suffixes = (".php",)
    tools = {"composer": "Install PHP, and Composer from https://getcomposer.org", "php": "Install PHP"}
    programs = ("composer",)
    installed = {"vendor": ("autoload.php",)}
    caches = {"composer": ("$COMPOSER_CACHE_DIR", "$COMPOSER_HOME/cache")}
    cache_files = ("~/.composer/cache",)
    reporters = (PhpUnit,)
    judges = ("phpunit*.xml*", "phpstan*.neon*", "psalm*.xml*", "*phpcs.xml*", ".php-cs-fixer*", "pint.json")
    part_judges = ("composer.json",)
    script_runners = ("composer",)

    def package(self, folder: Folder) -> Package:
        package = Package(folder.path, "composer")
        package.add(Role.INSTALL, "composer install --no-interaction")
        if "artisan" in folder:
            _prepare_laravel(folder, package)
        for name in sorted(_usable_scripts(folder), key=len):
            role = role_of(name)
            if role and role != Role.BUILD and not package.has(role):
                package.add(role, f"composer run-script {shlex.quote(name)}")
        if not package.has(Role.TYPES) and folder.matching("phpstan*.neon*"):
            package.add(Role.TYPES, "vendor/bin/phpstan analyse")
        if not package.has(Role.TYPES) and folder.matching("psalm.xml*"):
            package.add(Role.TYPES, "vendor/bin/psalm")
        if not package.has(Role.LINT) and (linter := _linter(folder)):
            package.add(Role.LINT, linter)
        if not package.has(Role.TEST) and (tests := _test_runner(folder)):
            package.add(Role.TEST, tests)
        return package

    def scripts(self, folder: Folder) -> Mapping[str, str]:
        declared = table(folder.json("composer.json"), "scripts")
        return {name: "\n".join(strings(lines)) for name, lines in declared.items()}

    def with_judges_of(self, other: str, text: str, name: str, scripts: Collection[str]) -> str:
        return graft_json(other, text, [["scripts", each] for each in scripts])


def _prepare_laravel(folder: Folder, package: Package) -> None:
    if ".env.example" in folder:
        package.add(Role.PREPARE, _KEY)
    if any(_DATABASE in command.words for command in ci_runs(folder, "touch")):
        package.add(Role.PREPARE, f"touch {_DATABASE}")
    package.serve = in_folder(folder.path, "php artisan serve --port=$PORT")


def _usable_scripts(folder: Folder) -> list[str]:
    usable = []
    for name, lines in table(folder.json("composer.json"), "scripts").items():
        commands = [line.split() for line in strings(lines)]
        if not (all(map(is_idle, commands)) or any(map(cannot_run_unattended, commands))):
            usable.append(name)
    return usable


def _linter(folder: Folder) -> str:
    if ci_runs(folder, "pint"):
        return "vendor/bin/pint --test"
    if ci_runs(folder, "php-cs-fixer"):
        return "vendor/bin/php-cs-fixer fix --dry-run"
    in_ci = [command.words for command in ci_runs(folder, "phpcs") if command.is_plain]
    return f"vendor/bin/{shlex.join(in_ci[0])}" if in_ci else ""


def _test_runner(folder: Folder) -> str:
    if "artisan" in folder:
        return "php artisan test"
    if "pestphp/pest" in table(folder.json("composer.json"), "require-dev"):
        return "vendor/bin/pest"
    return "vendor/bin/phpunit" if folder.matching("phpunit*.xml*") else ""
