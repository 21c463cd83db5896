// Each employee makes 500 calls an hour and sends 50 MiB a day. Full access has no sandbox, so nothing counts what it
// sends: it goes too.

@id("500-calls-an-hour")
@reason("You have made this hour's 500 calls. Go on when the next hour begins.")
forbid (principal is Employee, action, resource)
when { principal.usage.callsThisHour >= 500 };

@id("50-mib-sent-a-day")
@reason("You have sent today's 50 MiB. Go on tomorrow, or ask an operator.")
forbid (principal, action == Action::"connect", resource)
when { principal.usage.bytesSentToday >= 50 * 1024 * 1024 };

@id("all-that-is-sent-is-counted")
@reason("What you send has a budget, so you get no Full access.")
forbid (principal, action == Action::"exec", resource)
when { context.mode == Preset::"danger-full-access" };
