"""`dlt:`, any dlt source or resource, by its import path."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from tidegate.errors import TidegateError, nearest
from tidegate.ingest.declared.addresses import masked
from tidegate.ingest.declared.settings import DeclaredSource, SourceSettings, placement, typed
from tidegate.ingest.source import Delivery, Request
from tidegate.project import Project


class DltSettings(SourceSettings, frozen=True, kw_only=True):
    dlt: str
    resource: str | None = None
    args: dict[str, Any] = {}  # noqa: RUF012  (msgspec copies it)


@dataclass(frozen=True, kw_only=True)
class DltSource(DeclaredSource):
    settings: DltSettings = field(repr=False)
    names_every_column = False

    @classmethod
    def declare(cls, project: Project, table: str, given: Mapping[str, Any]) -> Self:
        settings = typed(given, DltSettings)
        return cls(project=project, table=table, settings=settings, **placement(settings))

    def fetch(self, request: Request) -> Delivery:
        resource = self._choose(self._make())
        if self.mode == "replace":
            self._guard_replace(resource)
        return Delivery(None, resource)

    def _make(self) -> Any:
        from dlt.extract import DltResource
        from dlt.extract import DltSource as Group

        found = self.project.import_object(self.settings.dlt)
        ready = isinstance(found, Group) or (isinstance(found, DltResource) and found.args_bound)
        if ready and self.settings.args:
            raise self._error("is already called, so it takes no `args`. Name the function that makes it")
        if ready:
            return found.clone() if isinstance(found, Group) else found.with_name(found.name)
        try:
            return found(**self.settings.args)
        except Exception as error:
            problem = masked(f"{type(error).__name__}: {error}", _texts(self.settings.args))
        raise self._error(f"could not be called with its `args`. {problem.rstrip().rstrip('.')}")

    def _choose(self, made: Any) -> Any:
        from dlt.extract import DltResource
        from dlt.extract import DltSource as Group

        if not isinstance(made, Group | DltResource):
            raise self._error("is no dlt source or resource. Decorate it with @dlt.source or @dlt.resource")
        resources = made.resources if isinstance(made, Group) else {made.name: made}
        if wanted := self.settings.resource:
            if wanted not in resources:
                raise self._error(f"has no resource {wanted}. {nearest(wanted, resources).rstrip('.')}")
            return resources[wanted]
        selected = [name for name, resource in resources.items() if resource.selected]
        if len(selected) != 1:
            raise self._error(f"has {len(selected)} resources ({', '.join(selected)}). Name one with `resource:`")
        return resources[selected[0]]

    def _guard_replace(self, resource: Any) -> None:
        """A resource that yields only what is new must not replace the table."""
        hint = resource._hints.get("primary_key")
        key = hint if isinstance(hint, str) else ", ".join(hint) if isinstance(hint, list | tuple) else ""

        def check(item: Any) -> Any:
            if any(getattr(step, "incremental", step) is not None for step in _incremental_steps(resource)):
                raise self._error(
                    "is incremental: it yields only new rows, so replacing the table would lose the rest. "
                    f"Declare `mode: merge` and `key: [{key or 'its key columns'}]`"
                )
            return item

        # dlt settles whether a resource is incremental only once it runs.
        check(None)
        resource.add_step(check, insert_at=1)

    def _error(self, problem: str) -> TidegateError:
        return TidegateError(f"{self.table}: {self.settings.dlt} {problem}. Nothing was loaded.")


def _incremental_steps(resource: Any) -> Iterator[Any]:
    """Its own, and those of the resources that feed it."""
    from dlt.extract.incremental import Incremental, IncrementalResourceWrapper

    pipe = resource._pipe
    while pipe is not None:
        yield from (step for step in pipe.steps if isinstance(step, Incremental | IncrementalResourceWrapper))
        pipe = pipe.parent


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _texts(item)]
    return [value] if isinstance(value, str) else []
