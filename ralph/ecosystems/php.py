"""PHP, with Composer."""

from collections.abc import Iterator, Sequence

from ralph.ecosystems.base import Check, Ecosystem, Kind, script_kinds
from ralph.ecosystems.commit_files import CommitFiles


class Php(Ecosystem):
    manifests = ("composer.json",)
    programs = ("composer",)
    installed = {"vendor": ("autoload.php",)}
    caches = {"composer": ("$COMPOSER_CACHE_DIR", "$COMPOSER_HOME/cache")}
    cache_files = ("~/.composer/cache",)

    def checks(self, files: CommitFiles) -> Iterator[Check]:
        scripts = script_kinds(files, "composer.json")
        for name, kind in scripts.items():
            yield Check(command=f"composer run-script {name}", kind=kind)
        if "test" in scripts or "composer.json" not in files:
            return
        if "artisan" in files:
            yield Check(command="php artisan test", kind=Kind.TEST)
        elif "phpunit.xml" in files or "phpunit.xml.dist" in files:
            yield Check(command="vendor/bin/phpunit", kind=Kind.TEST)

    def setup(self, files: CommitFiles, configured_checks: Sequence[str] | None) -> list[str]:
        return ["composer install --no-interaction"] if "composer.json" in files else []
