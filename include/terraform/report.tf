# The report holds failing rows. People read it through Airflow, behind its login.
resource "google_storage_bucket" "report" {
  name                        = "${var.project}-${var.service_account}-report"
  location                    = var.location
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  depends_on                  = [google_project_service.needed]

  # A worker prunes only what it sent, so this clears up after workers that are gone.
  lifecycle_rule {
    condition {
      age = var.report_days
    }
    action {
      type = "Delete"
    }
  }
}

# The whole policy, since a new bucket's own lets every viewer of the project read it.
data "google_iam_policy" "report" {
  binding {
    role    = "roles/storage.objectUser"
    members = [google_service_account.tidegate.member]
  }

  binding {
    role    = "roles/storage.legacyBucketOwner"
    members = ["projectOwner:${var.project}"]
  }
}

resource "google_storage_bucket_iam_policy" "report" {
  bucket      = google_storage_bucket.report.name
  policy_data = data.google_iam_policy.report.policy_data
}
