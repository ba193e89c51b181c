# The reports of the open, routed design. build.py fails the build on the timing report's verdict.
report_utilization -file utilization.rpt
report_utilization -hierarchical -file utilization_by_module.rpt
report_timing_summary -max_paths 20 -file timing.rpt
report_power -file power.rpt
