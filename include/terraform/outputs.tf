output "warehouse" {
  description = "For `warehouse` in tidegate.yml, or TIDEGATE_WAREHOUSE."
  value       = "bigquery://${var.project}?location=${var.location}"
}

output "report_bucket" {
  description = "For `report.bucket` in tidegate.yml."
  value       = google_storage_bucket.report.url
}

output "service_account" {
  description = "The account that Airflow's workers and API server run as."
  value       = google_service_account.tidegate.email
}
