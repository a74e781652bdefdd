"""SHAP values, reasons and rules."""
