"""Expectation types that do not tell their metrics enough to be right.

GX validates with the class last registered under a type's name. These subclasses act only on DuckDB.
"""

import logging
from numbers import Real
from typing import Any

import great_expectations.expectations as gxe
from great_expectations.validator.metric_configuration import MetricConfiguration
from great_expectations.validator.validator import ValidationDependencies

from tidegate.gx_duckdb.engine import DuckDBExecutionEngine


class _Corrected:
    __slots__ = ()

    def correct(self, metrics: dict[str, MetricConfiguration]) -> dict[str, MetricConfiguration]:
        raise NotImplementedError

    def get_validation_dependencies(self, execution_engine: Any = None, runtime_configuration: Any = None) -> Any:
        dependencies = super().get_validation_dependencies(execution_engine, runtime_configuration)  # type: ignore[misc]
        if isinstance(execution_engine, DuckDBExecutionEngine):
            for name, metric in self.correct(dependencies.metric_configurations).items():
                dependencies.set_metric_configuration(name, metric)
        return dependencies


def _with(metric: MetricConfiguration, domain: Any = (), values: Any = ()) -> MetricConfiguration:
    return MetricConfiguration(
        metric.metric_name,
        {**metric.metric_domain_kwargs, **dict(domain)},
        {**metric.metric_value_kwargs, **dict(values)},
    )


def is_all_numbers(values: Any) -> bool:
    return bool(values) and all(isinstance(value, Real) for value in values)


# GX warns of each name that is registered again.
_registry_log = logging.getLogger("great_expectations.expectations.registry")
_was_disabled, _registry_log.disabled = _registry_log.disabled, True


class ExpectColumnQuantileValuesToBeBetween(_Corrected, gxe.ExpectColumnQuantileValuesToBeBetween):
    __doc__ = str(gxe.ExpectColumnQuantileValuesToBeBetween.__doc__)

    def correct(self, metrics: dict[str, MetricConfiguration]) -> dict[str, MetricConfiguration]:
        """GX sets the quantiles after it has made the metric's id, so two checks on a column would share values."""
        return {name: _with(metric) for name, metric in metrics.items()}


class ExpectColumnPairValuesToBeInSet(_Corrected, gxe.ExpectColumnPairValuesToBeInSet):
    __doc__ = str(gxe.ExpectColumnPairValuesToBeInSet.__doc__)

    def correct(self, metrics: dict[str, MetricConfiguration]) -> dict[str, MetricConfiguration]:
        """GX drops this type's row condition."""
        condition = {"row_condition": self.configuration.kwargs.get("row_condition")}
        return {name: _with(metric, domain=condition) for name, metric in metrics.items()}


class ExpectColumnMostCommonValueToBeInSet(_Corrected, gxe.ExpectColumnMostCommonValueToBeInSet):
    __doc__ = str(gxe.ExpectColumnMostCommonValueToBeInSet.__doc__)

    def correct(self, metrics: dict[str, MetricConfiguration]) -> dict[str, MetricConfiguration]:
        """A set of numbers makes this a numeric rule."""
        return {name: _with(m, values={"as_numbers": is_all_numbers(self.value_set)}) for name, m in metrics.items()}


class ExpectColumnKLDivergenceToBeLessThan(_Corrected, gxe.ExpectColumnKLDivergenceToBeLessThan):
    __doc__ = str(gxe.ExpectColumnKLDivergenceToBeLessThan.__doc__)

    def correct(self, metrics: dict[str, MetricConfiguration]) -> dict[str, MetricConfiguration]:
        """Text that does not convert falls in no bin, and would go unnoticed."""
        if "column.histogram" not in metrics:
            return {}
        domain = metrics["column.histogram"].metric_domain_kwargs
        return {"unconverted": MetricConfiguration("column.unconverted_count", domain)}

    def get_validation_dependencies(self, execution_engine: Any = None, runtime_configuration: Any = None) -> Any:
        """GX would let a bad partition end the whole validation. As a metric, the error is this check's alone."""
        try:
            return super().get_validation_dependencies(execution_engine, runtime_configuration)
        except (KeyError, ValueError) as error:
            if not isinstance(execution_engine, DuckDBExecutionEngine):
                raise
            reason = f'Cannot partition the column "{self.column}": {error}'
            return ValidationDependencies({"error": MetricConfiguration("check.error", {}, {"reason": reason})})

    def _validate(self, metrics: Any, runtime_configuration: Any = None, execution_engine: Any = None) -> Any:
        if metrics.get("unconverted"):
            return {"success": False, "result": {"observed_value": None}}
        return super()._validate(metrics, runtime_configuration, execution_engine)


_registry_log.disabled = _was_disabled
