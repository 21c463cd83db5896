// Computer sessions and commands start, and files change, only from Monday to Friday, 09:00 to 18:00,
// by the gateway's local time. Reading and stopping work at any hour.

@id("office-hours")
@reason("This is done only from Monday to Friday, 09:00 to 18:00. Try again then.")
forbid (
  principal,
  action in [Action::"start", Action::"write", Action::"remove", Action::"exec", Action::"write_file"],
  resource
)
unless { context.weekday <= 5 && context.hour >= 9 && context.hour < 18 };
