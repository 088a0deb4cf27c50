# Included by the Makefile. These tests have environments of their own, because RLlib and the
# oldest supported releases each need another Gymnasium than the main environment has.

PYTHON ?= python3

PACKAGES_libraries := torch torchrl supersuit 'ray[rllib]' -e '.[ray]'
PACKAGES_oldest := -e .

.PHONY: test-integration
test-integration: .venv-oldest/.installed .venv-libraries/.installed
	.venv-oldest/bin/python -m pytest integration/test_oldest.py
	OMP_NUM_THREADS=1 integration/loopback-only.sh \
		.venv-libraries/bin/python -m pytest integration \
		--ignore integration/test_oldest.py --ignore integration/test_install.py \
		--ignore integration/test_arena.py

.venv-oldest/.installed .venv-libraries/.installed: \
		.venv-%/.installed: integration/constraints-%.txt pyproject.toml
	$(PYTHON) -m venv --clear .venv-$*
	.venv-$*/bin/python -m pip install --quiet -c $< pytest $(PACKAGES_$*)
	touch $@
