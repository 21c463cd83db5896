### Operator commands and approvals

operator-terminal = 本機指令列（身分未驗證） (local command line, identity not verified)
ops-count = { $count ->
        [one] 1 workspace
       *[other] { $count } workspaces
    }
