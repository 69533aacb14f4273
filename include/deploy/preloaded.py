"""The `airflow` command for a scheduler or a worker. With their libraries loaded, tasks start seconds sooner."""

from importlib import import_module

from tidegate.airflow.component import PRELOADED

if __name__ == "__main__":
    for module in ("airflow", *PRELOADED):
        import_module(module)
    import_module("airflow.__main__").main()
