variable "billing_database" {
  type      = map(string)
  sensitive = true
}

resource "terraform_data" "subnet" {
  input = "examplecorp-billing"
}

resource "terraform_data" "invoices" {
  input = {
    subnet    = terraform_data.subnet.id
    user_data = templatefile("${path.module}/boot.tftpl", var.billing_database)
  }
}
