"""The pytest plugin under its released name, for `pytest -p flightspec.conformance.plugin`."""

from flightspec.conformance.pytest_plugin import OPTIONS, pytest_addoption, pytest_configure

__all__ = ["OPTIONS", "pytest_addoption", "pytest_configure"]
