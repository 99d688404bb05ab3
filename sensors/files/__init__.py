"""Files as users keep them, on the way to `sensors.replay`.

`listing` turns paths into `inputs`, through folders and zip `archives`. `copies` leaves out those that
repeat another. `capture_file` and `log_file` read one each, and `merge` puts their rows in time order.
"""
