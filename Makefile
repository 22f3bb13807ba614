PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEVELOPING := .venv/.developing
OLDEST := .cache/oldest
# Between them, these use every library that Ralph depends on.
LIBRARY_TESTS := tests/ui tests/store tests/cli tests/prd tests/run/test_tampering.py tests/run/test_limits.py
NEWEST := .cache/newest
# These depend most on how Python starts processes, on how git keeps refs, and on what gh prints.
SYSTEM_TESTS := tests/run/test_git.py tests/run/test_git_trouble.py tests/run/test_parallel.py tests/pull_request

.PHONY: demo test test-agents test-oldest test-newest lint lint-workflow docs screenshot bench

demo: $(INSTALLED)
	@$(BIN)/ralph demo

test: $(DEVELOPING) .cache/agents/claude .cache/web .cache/runners
	$(BIN)/pytest -q -n 4 -m "not other_agents"

test-agents: $(DEVELOPING) $(addprefix .cache/agents/,codex gemini opencode)
	$(BIN)/pytest -q -n 2 -m other_agents

test-oldest: $(OLDEST)/.installed
	$(OLDEST)/bin/pytest -q -n 4 $(LIBRARY_TESTS)

test-newest: $(NEWEST)/.installed
	PATH="$(CURDIR)/$(NEWEST)/bin:$$PATH" $(NEWEST)/bin/python -m pytest -q -n 4 $(SYSTEM_TESTS)

lint: $(DEVELOPING)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

lint-workflow: .cache/actionlint
	sed -n '/^```yaml/,/^```$$/{/^```/!p;}' docs/second-day.md | PATH="$(CURDIR)/$</bin:$$PATH" actionlint -

docs: $(DEVELOPING)
	$(BIN)/python -m tests.support.generated

screenshot: $(DEVELOPING)
	$(BIN)/python -m tests.support.screenshots docs

bench: $(DEVELOPING) .cache/peers .cache/agents/claude
	$(BIN)/python -m tests.benchmarks $(ONLY)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(DEVELOPING): $(INSTALLED)
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@

# Ralph's libraries at the lower bounds in pyproject.toml, and the test tools at their current versions.
$(OLDEST)/.installed: $(DEVELOPING)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(OLDEST)
	$(BIN)/uv pip install --quiet --python $(OLDEST) --resolution lowest-direct --editable '.[notify]'
	$(BIN)/uv pip install --quiet --python $(OLDEST) hypothesis pytest pytest-timeout pytest-xdist
	@touch $@

# conda-forge builds Python with fewer system calls than others do, and its git has reftable.
$(NEWEST)/.installed: pyproject.toml
	micromamba create --quiet --yes --prefix $(CURDIR)/$(NEWEST) --channel conda-forge python pip git gh
	$(NEWEST)/bin/python -m pip install --quiet --editable . hypothesis pytest pytest-timeout pytest-xdist
	@touch $@

.cache/actionlint:
	micromamba create --quiet --yes --prefix $(CURDIR)/$@ --channel conda-forge actionlint shellcheck

# The versions that the published figures come from.
.cache/agents/claude: PACKAGES = @anthropic-ai/claude-code@2.1.361
.cache/agents/codex: PACKAGES = @openai/codex@0.182.0
.cache/agents/gemini: PACKAGES = @google/gemini-cli@0.72.0
.cache/agents/opencode: PACKAGES = opencode-ai@1.19.6
.cache/web: PACKAGES = @playwright/cli@0.1.27 vite@8 @commitlint/cli@21 @commitlint/config-conventional@21
.cache/runners: PACKAGES = jest@30 vitest@5 mocha@12
.cache/peers: PACKAGES = ralph-tui@0.11.0 ralphy-cli@4.7.2 bun@1.5.0

.cache/%:
	@if command -v npm >/dev/null; then \
		npm install --no-audit --no-fund --no-package-lock --loglevel=error --prefix $@.new $(PACKAGES) && mv $@.new $@; \
	else echo "npm is missing, so what needs $(PACKAGES) is skipped."; fi
