// The policies are no secret from an operator of the whole site: a viewer and a terminal may read them and have a decision explained.

@id("operators-review-policies")
permit (principal is Operator, action == Action::"review_policies", resource);
