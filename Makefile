PYTHON ?= python3
VENV := .venv
CLUSTER := .cluster
# The tests start mpiexec and pmeos by name.
IN_VENV := PATH="$(CURDIR)/$(VENV)/bin:$$PATH"

.PHONY: demo test lint test-cluster

demo: $(VENV)/.run
	$(IN_VENV) mpiexec -n 2 pmeos run jobs/quickstart.toml --out runs/quickstart

test: $(VENV)/.test
	$(IN_VENV) OMP_NUM_THREADS=1 pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)

lint: $(VENV)/.test
	$(IN_VENV) ruff check .
	$(IN_VENV) ruff format --check .
	$(IN_VENV) mypy
	$(IN_VENV) lint-imports

# Needs micromamba, and Debian's slurmctld, slurmd, slurm-client and munge. The tests start and stop SLURM.
test-cluster: $(CLUSTER)/.ready
	PATH="$(CURDIR)/$(CLUSTER)/bin:$$PATH" OMP_NUM_THREADS=1 \
		pytest --numprocesses=2 --dist=loadfile -m "" tests/cluster tests/runtime/test_collective.py $(ARGS)

$(VENV)/.run: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --editable ".[mpich]"
	touch $@

$(VENV)/.test: $(VENV)/.run
	$(VENV)/bin/python -m pip install --quiet --editable ".[mpich,test]"
	touch $@

$(CLUSTER)/.ready: environment.yml setup.cfg
	rm -rf $(CLUSTER)
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(CLUSTER)" --file environment.yml
	$(CLUSTER)/bin/python -m pip install --quiet --editable . hypothesis pytest pytest-xdist
	touch $@
