// The policies are no secret from any operator: a viewer and a terminal may read them and have a decision explained.

@id("operators-review-policies")
permit (principal is Operator, action == Action::"review_policies", resource);
