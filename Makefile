PYTHON ?= python3
BIN := .venv/bin
EXPERIMENTS := $(addprefix experiment-,atr perplexity accuracy latent chunks programs learners graphs)
DATA_OPTION := $(if $(DATA),--data "$(DATA)")

.PHONY: demo install test lint docs bench experiments $(EXPERIMENTS)

demo: install  ## Train a left-corner grammar on the sample corpus, and parse with it
	$(BIN)/lcparse train --grammar corpora/travel/grammar.cfg --corpus corpora/travel/train.txt --output travel.model
	$(BIN)/lcparse perplexity travel.model corpora/travel/grammar.cfg --corpus corpora/travel/test.txt
	head -n 1 corpora/travel/test.txt | $(BIN)/lcparse parse travel.model --draw

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

test: install
	$(BIN)/lcparse compile
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: install  ## Build the manual as a site, in build/site
	$(BIN)/python -m mkdocs build

bench: install  ## Time every command and API call. DATA=folder adds large inputs
	$(BIN)/python -m bench suite $(DATA_OPTION) $(OPTIONS)

experiments: $(EXPERIMENTS)  ## Write results/. With no DATA=folder, a quick form runs on corpora/

$(EXPERIMENTS): experiment-%: install
	$(BIN)/python -m experiments $* $(DATA_OPTION) $(OPTIONS)

experiment-programs: .venv/peers

.venv/peers: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[peers]'
	touch $@
