BIN := .venv/bin
# uv finds or downloads the Python that .python-version names. Without a uv on the PATH, any python3 installs one.
UV := $(or $(shell command -v uv),.venv-uv/bin/uv)
INSTALL := $(UV) pip install --quiet --python $(BIN)/python

.PHONY: install install-real label-studio demo test test-real bench lint lock

install: .venv/installed

install-real: .venv/installed-real

# The tests would fetch it themselves, but one worker would then wait for it.
label-studio: .venv/installed
	$(BIN)/python -c 'from empdata.annotate.platforms.label_studio.install import executable; executable()'

demo: .venv/installed
	$(BIN)/empdata demo empdata-demo

test: .venv/installed
	$(BIN)/pytest -m "not real" -n auto --maxprocesses 4 --dist worksteal

test-real: .venv/installed-real
	$(BIN)/pytest -m real -n 2 --dist loadgroup

bench: .venv/installed-real
	$(INSTALL) --constraint requirements/lock.txt --requirement requirements/bench.txt
	for script in benchmarks/[a-z]*.py; do $(BIN)/python $$script || exit 1; done

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

lock: | $(UV)
	$(UV) pip compile pyproject.toml --extra dev --universal --upgrade --constraint requirements/constraints.txt \
		--python $$(cat .python-version) --no-header --no-annotate --quiet -o requirements/lock.txt

# Runs outside the checkout: pyenv would obey .python-version, and fail if it lacks that version.
.venv-uv/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.venv-uv"
	.venv-uv/bin/python -m pip install --quiet --constraint requirements/lock.txt uv

.venv/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --quiet --clear --seed --python $$(cat .python-version) .venv

.venv/installed: .venv/pyvenv.cfg pyproject.toml requirements/lock.txt | $(UV)
	$(INSTALL) --compile-bytecode --requirement requirements/lock.txt
	$(INSTALL) --no-deps --editable .
	touch $@

# UV_TORCH_BACKEND=cpu selects the smaller build of torch. Tests compile the little that they import.
.venv/installed-real: .venv/installed requirements/real.txt
	$(INSTALL) --constraint requirements/lock.txt --requirement requirements/real.txt
	@# Off the path, since `init` turns the toxicity rule on wherever it is found; its own tests add it.
	$(INSTALL) --no-deps --target .venv/detoxify detoxify==0.5.4
	touch $@
