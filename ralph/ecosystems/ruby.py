"""Ruby, with Bundler, and Rails."""

from ralph.ecosystems.base import Ecosystem
from ralph.ecosystems.commit_files import Folder
from ralph.ecosystems.package import Package, Role, in_folder
from ralph.ecosystems.workflows import ci_runs

# The user's gems are read-only, so what they lack goes into the checkout.
_INSTALL = "{ bundle check || { bundle config set --local path vendor/bundle && bundle install; }; }"


class Ruby(Ecosystem):
    name = "Ruby"
    manifests = ("Gemfile",)
    suffixes = (".rb", ".erb")
    tools = {"bundle": "Install Ruby from https://www.ruby-lang.org"}
    programs = ("bundle",)
    installed = {"bundle": ("ruby/*/gems",)}
    outputs = ("coverage",)
    caches = {"bundle": ("~/.bundle/cache",)}
    judges = (".rspec", ".rubocop*.yml", ".standard.yml", "Rakefile")

    def package(self, folder: Folder) -> Package | None:
        is_rails = "config/application.rb" in folder
        if not (is_rails or folder.matching("*.gemspec", "Rakefile", "*.rb", "config.ru", ".rspec")):
            return None  # it only brings a tool, such as CocoaPods or Jekyll
        package = Package(folder.path, "bundle")
        package.add(Role.INSTALL, _INSTALL)
        gems = folder.text("Gemfile", *folder.matching("*.gemspec"))
        if "rubocop" in gems and (".rubocop.yml" in folder or ci_runs(folder, "rubocop")):
            package.add(Role.LINT, "bundle exec rubocop")
        elif ".standard.yml" in folder and "standard" in gems:
            package.add(Role.LINT, "bundle exec standardrb")
        if is_rails:
            package.serve = in_folder(folder.path, "bundle exec rails server --port $PORT")
        if is_rails and "config/database.yml" in folder:
            package.add(Role.PREPARE, "RAILS_ENV=test bundle exec rails db:prepare")
        if folder.has_folder("spec") and (".rspec" in folder or "rspec" in gems):
            package.add(Role.TEST, "bundle exec rspec")
        elif folder.has_folder("test") and (is_rails or "Rakefile" in folder):
            package.add(Role.TEST, "bundle exec rails test" if is_rails else "bundle exec rake test")
        return package
