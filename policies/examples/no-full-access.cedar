// Nothing of the employee `intern` runs outside the sandbox: not under the Full access preset, and not with an
// approval. `max_preset` in its agent.toml does the same; a policy keeps the rule with the others, under review.

@id("intern-stays-in-the-sandbox")
@reason("You never get Full access. Work inside the sandbox, or hand the task to someone else.")
forbid (
  principal == Employee::"intern",
  action in [Action::"exec", Action::"read_file", Action::"write_file", Action::"change_preset"],
  resource
)
when { context.mode == Preset::"danger-full-access" };
