PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench demo install test lint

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
	$(BIN)/pytest -q

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.PHONY: experiment-programs
DATA ?= ../shared/data

experiment-programs: install  ## Programs against other tools. Set PRISM to upprism to time that too
	$(BIN)/python -m pip install --quiet --editable '.[peers]'
	$(BIN)/python -m experiments.programs --data $(DATA) $(if $(PRISM),--prism $(PRISM))
.PHONY: experiment-chunks
experiment-chunks: install  ## The chunker's tables; DATA is the data folder, MORFESSOR morfessor-train
	$(BIN)/python experiments/chunks.py $(if $(DATA),--data $(DATA)) $(if $(MORFESSOR),--morfessor $(MORFESSOR))
.PHONY: experiment-graphs
experiment-graphs: install  ## Repeat Sato's graph experiments; DATA=folder adds molecules and AMR
	$(BIN)/python experiments/graphs.py $(if $(DATA),--data $(DATA))
bench: install  ## Time every command and API call: make bench DATA=folder [BENCH=--cold]
	$(BIN)/python -m bench suite --data $(DATA) $(BENCH)
