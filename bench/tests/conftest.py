"""Tests of the benchmarks, and those that hold a benchmark's score. They use the usual fixtures."""

from tests.conftest import models  # noqa: F401
