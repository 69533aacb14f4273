variable "project" {
  description = "The id of an existing Google Cloud project."
  type        = string
}

variable "location" {
  description = "Where the datasets and the bucket lie."
  type        = string
  default     = "US"
}

variable "service_account" {
  description = "The id of the service account to make."
  type        = string
  default     = "tidegate"
}

variable "dbt_datasets" {
  description = "The schemas of the dbt project's models, besides marts."
  type        = set(string)
  default     = ["staging", "intermediate"]
}

variable "readers" {
  description = "Who may query the published data, as IAM members such as group:analysts@example.com."
  type        = set(string)
  default     = []
}

variable "report_days" {
  description = "The age at which a file of the report is deleted. The next run sends it again if it is still linked."
  type        = number
  default     = 90

  validation {
    condition     = var.report_days >= 1
    error_message = "The report must be kept for at least a day."
  }
}
