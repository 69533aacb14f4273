name: customers
on_quarantine: stop
sources:
  customers:
    file: data/customer.csv*
dbt:
  project: dbt_project
