variable "name" {
  type = string
}

variable "subnet_id" {
  type = string
}

variable "user_data" {
  type = string
}

resource "aws_instance" "this" {
  ami           = "ami-0123456789abcdef0"
  instance_type = "t3.small"
  subnet_id     = var.subnet_id
  user_data     = var.user_data
  tags          = { Name = var.name }
}

output "private_ip" {
  value = aws_instance.this.private_ip
}
