"""Each step of the flow, as a plain function that runs without Airflow."""
