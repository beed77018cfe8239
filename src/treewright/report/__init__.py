"""The report: one HTML file for a manager or an auditor."""
