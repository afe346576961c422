billing_database = {
  login    = "invoices"
  password = "made-up-hunter2"
}
