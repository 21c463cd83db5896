### Operator commands and approvals

operator-terminal = 本機指令列（身分未驗證）
ops-count = { $count } 個工作區
