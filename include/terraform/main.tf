terraform {
  required_version = ">= 1.6"
  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.33"
    }
  }
}

provider "google" {
  project = var.project
}

resource "google_project_service" "needed" {
  for_each           = toset(["bigquery", "iam", "storage"])
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

# It has no key. Attach it to the machines or pods that run Airflow.
resource "google_service_account" "tidegate" {
  account_id   = var.service_account
  display_name = "Tidegate"
  depends_on   = [google_project_service.needed]
}
