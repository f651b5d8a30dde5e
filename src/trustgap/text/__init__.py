"""What runtimes, judges and guards share for reading text: a reply's parts, and a value's disguises."""
