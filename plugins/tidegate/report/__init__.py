"""What people see of a run: the site, alerts and catalogs."""
