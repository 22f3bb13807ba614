"""Small repositories, each with the setup and the checks that are right for it."""

from tests.support.world import package

VENV = "uv venv -q --seed --python python3 .venv && uv pip install -q --python .venv"
NEEDS = {"dependencies": {"a": "1"}}
TESTED = package({"test": "node --test"})
VITE = {"dev": "vite", "build": "tsc -b && vite build"}
LARAVELS_KEY = "{ test -f .env || { cp .env.example .env && php artisan key:generate --no-interaction; }; }"
BUNDLE = "{ bundle check || { bundle config set --local path vendor/bundle && bundle install; }; }"


def ci(*commands, folder="."):
    steps = "".join(f"      - run: {command}\n        working-directory: {folder}\n" for command in commands)
    return {".github/workflows/ci.yml": f"on: push\njobs:\n  test:\n    steps:\n{steps}"}


def workspace(scripts, lock="package-lock.json", **fields):
    return {"package.json": package(scripts, workspaces=["packages/*"], **fields), lock: ""}


NODE = {
    "no lock file": (
        {"package.json": package({"test": "jest", "lint": "eslint .", "dev": "x"}, devDependencies={"eslint": "9"})},
        ["npm install --no-package-lock"],
        ["npm run lint", "npm test"],
    ),
    "saved with a byte order mark": (
        {"package.json": "\ufeff" + TESTED, "package-lock.json": ""},
        ["npm ci"],
        ["npm test"],
    ),
    "pnpm": ({"package.json": TESTED, "pnpm-lock.yaml": ""}, ["pnpm install --frozen-lockfile"], ["pnpm test"]),
    "Yarn 1": ({"package.json": TESTED, "yarn.lock": ""}, ["yarn install --frozen-lockfile"], ["yarn test"]),
    "Yarn 4": ({"package.json": TESTED, "yarn.lock": "__metadata:"}, ["yarn install --immutable"], ["yarn test"]),
    "bun's own runner": (
        {"package.json": "{}", "bun.lock": "", "a.test.ts": ""},
        ["bun install --frozen-lockfile --backend=copyfile"],
        ["bun test"],
    ),
    "two lock files": (
        {"package.json": TESTED, "yarn.lock": "", "package-lock.json": "", **ci("npm ci --legacy-peer-deps")},
        ["npm ci --legacy-peer-deps"],
        ["npm test"],
    ),
    "other names": (
        {"package.json": package({"check:types": "tsc", "test:ci": "jest", "test:e2e": "playwright test"})},
        [],
        ["npm run check:types", "npm run test:ci"],
    ),
    "a watcher": ({"package.json": package({"test": "jest --watch", "test:unit": "jest"})}, [], ["npm run test:unit"]),
    "tests that need a system": ({"package.json": package({"test": "docker compose run tests"})}, [], []),
    "a runner that passes without tests": (
        {"package.json": package({"test": "jest --passWithNoTests", "build": "webpack"})},
        [],
        ["npm run build"],
    ),
    "a real test that may exit 1": (
        {"package.json": package({"test": "if ! ./run; then exit 1; fi"})},
        [],
        ["npm test"],
    ),
    "a way out of the repository": (
        {
            "package.json": package({"test": "cd /tmp && npm test; jest"}),
            **ci("cd /tmp/user && pnpm -r build", "cd ../..; npm t"),
        },
        [],
        [],
    ),
    "scripts that cannot fail": (
        {
            "package.json": package(
                {"test": "sh t.sh", "lint": "eslint . || true", "types": "node -e 'console.log(1)'"}
            ),
            "t.sh": "#!/bin/sh\nset -e\necho later",
        },
        [],
        [],
    ),
    "an app whose tests load a part of it": (
        {"package.json": package({"test": "node --test", "build": "vite build"})},
        [],
        ["npm run build", "npm test"],
    ),
    "a linter that fixes": ({"package.json": package({"lint": "eslint . --fix"})}, [], ["npx --no -- eslint ."]),
    "a linter that a template has left behind": (
        {"package.json": package({"lint": "next lint", "check": "tsc"}, dependencies={"next": "^16.1", "eslint": "9"})},
        ["npm install --no-package-lock"],
        ["npm run check"],
    ),
    "ESLint 9 with the settings of 8": (
        {"package.json": package({"lint": "eslint ."}, devDependencies={"eslint": "^9.1"}), ".eslintrc.js": ""},
        ["npm install --no-package-lock"],
        [],
    ),
    "only a build": ({"package.json": package(VITE)}, [], ["npm run build"]),
    "placeholders": (
        {"package.json": package({"test": 'echo "Error: no test specified" && exit 1', "lint": "echo ok"})},
        [],
        [],
    ),
    "a linter that only CI names": (
        {
            "package.json": package({"style": "eslint .", "tidy": "eslint --fix ."}),
            **ci("npm run tidy", "npm run style"),
        },
        [],
        ["npm run style"],
    ),
    "an echo over a workspace": (
        {**workspace({"test": "echo none"}), "packages/a/package.json": TESTED},
        ["npm ci"],
        ["cd packages/a && npm test"],
    ),
    "a script that reaches every member": (
        {**workspace({"test": "npm test --workspaces"}), "packages/a/package.json": TESTED},
        ["npm ci"],
        ["npm test"],
    ),
    "a member without the script": (
        {
            **workspace({"test": "npm test --workspaces"}),
            "packages/a/package.json": TESTED,
            "packages/b/package.json": "{}",
        },
        ["npm ci"],
        ["cd packages/a && npm test"],
    ),
    "turbo, and a member without test files": (
        {
            **workspace({"test": "turbo run test"}, "pnpm-lock.yaml"),
            "turbo.json": '{"tasks": {"test": {}}}',
            "packages/a/package.json": TESTED,
            "packages/b/package.json": package({"test": "vitest run"}),
        },
        ["pnpm install --frozen-lockfile"],
        ["pnpm exec turbo run test --filter=./packages/a"],
    ),
    "CI builds first": (
        {"package.json": package({"build": "make", "test": "jest"}), **ci("npm run build", "npm test")},
        [],
        ["npm run build", "npm test"],
    ),
    "examples, fixtures, vendored code and a manual": (
        {
            "package.json": TESTED,
            **{f"{name}/package.json": TESTED for name in ("examples/a", "test/fixtures/b", "vendor/c", ".cache")},
            "docs/package.json": package({"build": "docusaurus build"}, **NEEDS),
        },
        [],
        ["npm test"],
    ),
    "a folder with an awkward name": ({"my $app/package.json": TESTED}, [], ["cd 'my $app' && npm test"]),
    "Prisma": (
        {"package.json": package({"test": "jest"}, dependencies={"prisma": "6"}), "prisma/schema.prisma": ""},
        ["npm install --no-package-lock", "npx --no -- prisma generate"],
        ["npm test"],
    ),
}
LIBRARY = '[build-system]\n[project.optional-dependencies]\ndev = ["pytest"]\ndocs = ["sphinx"]\n'
GROUPS = '[dependency-groups]\ndev = ["pytest"]\ntyping = ["ty"]\n'
TESTS = {"tests/test_a.py": ""}
PYTHON = {
    "pip with extras": (
        {"pyproject.toml": LIBRARY + '[tool.ruff]\n[tool.mypy]\nfiles = "a"', **TESTS},
        [f"{VENV} -e '.[dev]' ruff mypy pytest"],
        ["mypy", "ruff check .", "python3 -m pytest"],
    ),
    "requirements": (
        {"requirements.txt": "", "requirements-dev.txt": "flake8", "requirements-gpu.txt": "", **TESTS},
        [f"{VENV} -r requirements-dev.txt -r requirements.txt pytest flake8"],
        ["flake8 --extend-exclude=.venv", "python3 -m pytest"],
    ),
    "uv with groups, and settings that a tool has left": (
        {"pyproject.toml": GROUPS + "[tool.mypy]", "uv.lock": "", **TESTS},
        ["uv sync --locked --group typing"],
        ["uv run ty check", "uv run python3 -m pytest"],
    ),
    "a lock file that CI never reads": (
        {
            "pyproject.toml": LIBRARY,
            "uv.lock": "",
            **TESTS,
            **ci("pip install -e .[dev] ruff==0.4.1", "ruff check src"),
        },
        [f"{VENV} -e '.[dev]' ruff==0.4.1 pytest"],
        ["ruff check src", "python3 -m pytest"],
    ),
    "pytest, and no tests yet": ({"requirements.txt": "pytest", "app.py": ""}, [f"{VENV} -r requirements.txt"], []),
    "end-to-end tests beside the others": (
        {"requirements.txt": "pytest", "tests/e2e/test_shop.py": "", **TESTS},
        [f"{VENV} -r requirements.txt pytest"],
        ["python3 -m pytest --ignore=tests/e2e"],
    ),
    "a plugin that only the settings name": (
        {"requirements.txt": "pytest", "pytest.ini": "asyncio_mode = auto", **TESTS},
        [f"{VENV} -r requirements.txt pytest-asyncio pytest"],
        ["python3 -m pytest"],
    ),
    "Poetry": (
        {"pyproject.toml": '[tool.poetry.dependencies]\npytest = "8"\npyright = "1"', "poetry.lock": "", **TESTS},
        ["poetry install"],
        ["poetry run pyright", "poetry run python3 -m pytest"],
    ),
    "tox": (
        {"setup.py": "", "tox.ini": "[testenv]\ncommands = nose", **TESTS},
        [f"{VENV} -e . tox"],
        ["python3 -m tox -e py"],
    ),
    "arguments in a Makefile": (
        {
            "pyproject.toml": GROUPS,
            "uv.lock": "",
            "Makefile": 'test:\n\tuv run pytest -m "not integration"\n',
            **TESTS,
        },
        ["uv sync --locked --group typing"],
        ["uv run ty check", "uv run python3 -m pytest -m 'not integration'"],
    ),
    "Django beside a front end": (
        {"api/requirements.txt": "", "api/manage.py": "", "api/shop/tests.py": "", "web/package.json": package(VITE)},
        [f"cd api && {VENV} -r requirements.txt"],
        ["cd web && npm run build", "cd api && . .venv/bin/activate && python3 manage.py test"],
    ),
    "a package.json that only wraps it": (
        {"package.json": package({"test": "pytest"}), "requirements.txt": "pytest", **TESTS},
        [f"{VENV} -r requirements.txt pytest"],
        ["python3 -m pytest"],
    ),
}
OTHERS = {
    "nothing": ({}, [], []),
    "Laravel": (
        {"composer.json": "{}", "artisan": "", ".env.example": "", "phpstan.neon": "", **ci("vendor/bin/pint")},
        ["composer install --no-interaction", LARAVELS_KEY],
        ["vendor/bin/phpstan analyse", "vendor/bin/pint --test", "php artisan test"],
    ),
    "a PHP library": (
        {"composer.json": "{}", "phpunit.xml.dist": "", **ci("vendor/bin/phpcs src")},
        ["composer install --no-interaction"],
        ["vendor/bin/phpcs src", "vendor/bin/phpunit"],
    ),
    "Go": (
        {"server/go.mod": "", "server/.golangci.yml": "", "server/testdata/go.mod": ""},
        [],
        ["cd server && go vet ./...", "cd server && golangci-lint run", "cd server && go test ./..."],
    ),
    "a cargo workspace": (
        {
            "Cargo.toml": '[workspace]\nmembers = ["crates/*"]',
            "crates/a/Cargo.toml": "",
            **ci("cargo clippy -- -D warnings"),
        },
        [],
        ["cargo clippy -- -D warnings", "cargo test --workspace"],
    ),
    "Rails": (
        {
            "Gemfile": "rubocop",
            ".rubocop.yml": "",
            "config/application.rb": "",
            "config/database.yml": "",
            "test/a.rb": "",
        },
        [BUNDLE, "RAILS_ENV=test bundle exec rails db:prepare"],
        ["bundle exec rubocop", "bundle exec rails test"],
    ),
    "a gem": ({"Gemfile": "rspec", "a.gemspec": "", "spec/a_spec.rb": ""}, [BUNDLE], ["bundle exec rspec"]),
    "Maven modules": ({"pom.xml": "<module>a</module>", "a/pom.xml": ""}, [], ["mvn --batch-mode test"]),
    "Gradle's wrapper without its executable bit": (
        {"gradlew": "", "settings.gradle": "", "app/build.gradle": "", **ci("./gradlew detekt")},
        [],
        ["sh gradlew --no-daemon detekt", "sh gradlew --no-daemon test"],
    ),
    ".NET": (
        {"A.sln": "A.Tests.csproj", "tests/A.Tests/A.Tests.csproj": "xunit"},
        ["dotnet restore A.sln"],
        ["dotnet build A.sln --no-restore", "dotnet test A.sln --no-restore"],
    ),
    "Swift": ({"Package.swift": ".testTarget"}, [], ["swift test --disable-sandbox"]),
    "Flutter": (
        {"pubspec.yaml": "dependencies:\n  flutter: {}", "test/a_test.dart": "", "android/build.gradle": ""},
        ["flutter pub get"],
        ["flutter analyze", "flutter test"],
    ),
    "Deno": ({"deno.json": '{"tasks": {"test": "deno test -A"}}'}, [], ["deno check .", "deno lint", "deno task test"]),
    "Elixir": ({"mix.exs": ""}, ["mix deps.get"], ["mix test"]),
    "make fills a gap": (
        {"Cargo.toml": "", "Makefile": "test:\n\tcargo test\nlint:\n\t./lint\nX := 1"},
        [],
        ["make lint", "cargo test"],
    ),
    "targets that are still to be written": ({"Makefile": "test:\n\t# later\nlint:\n"}, [], []),
    "just, with a watcher": ({"justfile": "test:\n  cargo watch\nlint *flags:\n  ./lint\n"}, [], ["just lint"]),
    "Task": ({"Taskfile.yml": "tasks:\n  test:\n    cmds: [./run]\n  lint: echo later"}, [], ["task test"]),
    "manifests that cannot be read": (
        {"package.json": "{", "Taskfile.yml": ": [", ".github/workflows/ci.yml": "jobs: [1", "pubspec.yaml": "- 1"},
        [],
        ["npm test"],
    ),
}
LAYOUTS = NODE | PYTHON | OTHERS
