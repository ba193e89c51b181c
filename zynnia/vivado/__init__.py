"""Reading Vivado's reports."""
