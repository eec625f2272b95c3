"""The logic, display and panel of HRCTParenchyma."""
