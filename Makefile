PYTHON ?= python3
HOST_VERSION := 2.1.358
NEWEST_PYTHON := 3.15

TOOLS := .tools
UV := $(TOOLS)/uv/bin/uv
BIN := .venv/bin
HOST := $(TOOLS)/claude-$(HOST_VERSION)/bin/claude
# The oldest that each route claims.
OLD_HOSTS := $(TOOLS)/claude-2.1.250/bin/claude $(TOOLS)/claude-2.1.337/bin/claude
CODEX := $(TOOLS)/codex-0.177.3/bin/codex
OPENCODE := $(TOOLS)/opencode-1.19.5/bin/opencode
OPENCODE_2 := $(TOOLS)/opencode2-2.2.5/bin/opencode
PI := $(TOOLS)/pi-1.10.0/bin/pi
OTHER_HOSTS := $(CODEX) $(OPENCODE) $(OPENCODE_2) $(PI)
OLD_SQLITE := $(TOOLS)/sqlite-3.34.0
OLD_GIT := $(TOOLS)/git-2.34
NEW_GIT := $(TOOLS)/git-2.51
PLATFORM = $(shell node -p 'process.platform + "-" + process.arch')
NEWEST := $(TOOLS)/newest
JS := $(TOOLS)/js/node_modules/.bin
export UV_CACHE_DIR := $(CURDIR)/$(TOOLS)/cache
NPM_INSTALL := npm install --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel error --cache $(TOOLS)/npm

.PHONY: demo check test test-matrix test-newest-python test-newest-claude test-service lint bench soak picture clean

demo: .venv/ready
	$(BIN)/workface demo

check: lint
	$(BIN)/pytest -n 3 tests/unit $(ARGS)

TEST_TOOLS := .venv/ready $(HOST) $(OLD_HOSTS) $(OTHER_HOSTS) $(OLD_SQLITE) $(OLD_GIT) $(NEW_GIT) $(TOOLS)/wheels

test: $(TEST_TOOLS)
	$(BIN)/pytest -n 3 -m 'not matrix' $(ARGS)

test-matrix: $(TEST_TOOLS)
	$(BIN)/pytest -n 3 -m matrix $(ARGS)

# The rules, and one pass through the daemon and its clients. ARGS=tests/integration adds the rest.
test-newest-python: $(NEWEST)/ready $(HOST)
	$(NEWEST)/bin/pytest -n 3 -m 'not matrix' tests/unit tests/integration/test_delivery.py tests/integration/test_mcp.py $(ARGS)

# It needs root, Debian's debootstrap and qemu-system-x86.
test-service: .venv/ready
	$(BIN)/pytest -x -v tests/service $(ARGS)

test-newest-claude: .venv/ready
	rm -rf $(TOOLS)/claude-latest
	$(MAKE) $(HOST) $(TOOLS)/claude-latest/bin/claude
	PYTEST_CLAUDE_VERSION=latest $(BIN)/pytest -n 3 tests/e2e/test_scenarios.py -k 'claude-mod or claude-hooks or guarded'

lint: .venv/ready $(JS)/tsc $(TOOLS)/types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(JS)/oxlint --deny-warnings hooks
	$(JS)/tsc --project hooks

bench: .venv/ready $(HOST)
	PYTHONPATH=tests $(BIN)/python -m bench $(ARGS)

soak: .venv/ready
	$(BIN)/pytest tests/scale
	PYTHONPATH=tests $(BIN)/python -m bench.soak $(ARGS)

picture: .venv/ready $(HOST)
	PYTHONPATH=tests $(BIN)/python -m support.picture docs/panel.svg --in-host $(ARGS)
	PYTHONPATH=tests $(BIN)/python -m support.picture docs/terminal-panel.svg --columns 100 --rows 29 $(ARGS)

clean:
	rm -rf .venv $(TOOLS)

$(UV):
	$(PYTHON) -m venv $(TOOLS)/uv
	$(TOOLS)/uv/bin/python -m pip install --quiet --no-cache-dir --constraint constraints.txt uv

PIP_INSTALL = $(UV) pip install --quiet --python $(@D) --compile-bytecode --constraint constraints.txt \
	--build-constraint constraints.txt --editable '.[dev]'

.venv/ready: pyproject.toml constraints.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(TOOLS)/uv/bin/python .venv
	$(PIP_INSTALL)
	touch $@

# From conda-forge where micromamba is at hand, and otherwise by uv.
$(NEWEST)/ready: pyproject.toml constraints.txt | $(UV)
	python=$(NEWEST_PYTHON); if command -v micromamba >/dev/null; then \
		python=$(CURDIR)/$(TOOLS)/python-$(NEWEST_PYTHON); \
		test -e $$python || micromamba create -y -q -p $$python -c conda-forge python=$(NEWEST_PYTHON); \
	fi; $(UV) venv --quiet --allow-existing --python $$python $(NEWEST)
	$(PIP_INSTALL)
	touch $@

# Our dependencies for both Pythons, so that a test can install with uv and pipx and use no network.
$(TOOLS)/wheels: $(NEWEST)/ready
	$(NEWEST)/bin/hatchling build --target wheel --directory $(TOOLS)/built
	for version in $$($(BIN)/python -c 'import platform; print(platform.python_version())') $(NEWEST_PYTHON); do \
		$(TOOLS)/uv/bin/python -m pip download --quiet --no-cache-dir --only-binary :all: --python-version $$version \
			--constraint constraints.txt --dest $@ $(TOOLS)/built/*.whl pip || exit; done
	rm -r $(TOOLS)/built $@/workfaced-*

# The oldest that we claim. Without it, its one test is skipped.
$(OLD_SQLITE):
	-micromamba create -y -q -p $(CURDIR)/$@ -c conda-forge --no-deps sqlite=3.34.0

# One that ignores GIT_NO_LAZY_FETCH, and one that has reftable. Without them, their tests are skipped.
$(TOOLS)/git-%:
	-micromamba create -y -q -p $(CURDIR)/$@ -c conda-forge git=$*

$(JS)/tsc:
	$(NPM_INSTALL) --prefix $(TOOLS)/js typescript@7.1.2 oxlint@1.99.0

$(TOOLS)/types: $(HOST) | .venv/ready
	PYTHONPATH=tests $(BIN)/python -m support.declarations $@

# The binary is in the platform's package, so no install script has to run.
$(TOOLS)/claude-%/bin/claude:
	$(NPM_INSTALL) --prefix $(TOOLS)/claude-$* @anthropic-ai/claude-code@$*
	mkdir -p $(@D)
	cd $(@D) && ln -sf "$$(ls ../node_modules/@anthropic-ai/claude-code-*/claude | head -n 1)" claude

$(TOOLS)/codex-%/bin/codex:
	$(NPM_INSTALL) --prefix $(TOOLS)/codex-$* @openai/codex@$*
	mkdir -p $(@D)
	cd $(@D) && ln -sf "$$(ls ../node_modules/@openai/codex-*/vendor/*/bin/codex | head -n 1)" codex

$(TOOLS)/opencode-%/bin/opencode:
	$(NPM_INSTALL) --prefix $(TOOLS)/opencode-$* opencode-$(PLATFORM)@$*
	mkdir -p $(@D)
	cd $(@D) && ln -sf ../node_modules/opencode-$(PLATFORM)/bin/opencode opencode

$(TOOLS)/opencode2-%/bin/opencode:
	$(NPM_INSTALL) --prefix $(TOOLS)/opencode2-$* @opencode/cli-$(PLATFORM)@$*
	mkdir -p $(@D)
	cd $(@D) && ln -sf ../node_modules/@opencode/cli-$(PLATFORM)/bin/opencode opencode

# pi needs a newer Node than the machine may have.
$(TOOLS)/pi-%/bin/pi:
	$(NPM_INSTALL) --prefix $(TOOLS)/pi-$* @earendil-works/pi-coding-agent@$* $(subst darwin,bin-darwin,node-$(PLATFORM))@22.22.0
	mkdir -p $(@D)
	cd $(@D) && ln -sf "$$(ls ../node_modules/node-*/bin/node | head -n 1)" node && ln -sf ../node_modules/.bin/pi pi
