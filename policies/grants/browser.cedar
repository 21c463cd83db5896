// What may be done with browsers and their containers, unless a guardrail forbids it.

@id("employees-use-their-browser")
permit (principal is Employee, action in [Action::"browse", Action::"screenshot"], resource);

@id("operators-look-after-browsers")
permit (principal is Operator, action in [Action::"watch", Action::"build_image"], resource);

@id("maintenance-sweeps-containers")
permit (principal is Maintenance, action == Action::"sweep", resource);
