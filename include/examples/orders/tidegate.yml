name: orders
sources:
  orders:
    file: data/orders.csv
  products:
    file: data/products.csv
dbt:
  project: dbt_project
