"""CrossValidate and AutoTune."""
