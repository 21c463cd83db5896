### The shell

shell-help = 每一行都在根目錄裡由新的 bash 執行。/permission 顯示權限預設；/permission read-only、workspace-write 或 danger-full-access 可變更。/undo 會撤回上一次變更。Ctrl-C 中止指令，/exit 離開。
shell-undone = 已復原：{ $command }
shell-undone-already = 這一步已經沒有可復原的內容：{ $command }
shell-undo-further = /undo { $id } 會再往前，回到這一步之前：{ $command }
shell-nothing-to-undo = 沒有可以復原的變更。
shell-not-restored = 未還原：{ $path }：{ $why }
shell-more-not-restored = 另有 { $count } 項未還原
shell-asking = 放寬權限需要管理員核准。正在送往儀表板收件匣；按 Ctrl-C 可停止等待。
shell-still-waiting = 仍在等待管理員於儀表板收件匣回覆。
shell-denied = 沙箱似乎拒絕了某項操作；請查看 /permission
shell-blocked = 未能連線到 { $hosts }；請查看 [capabilities.shell_config] 的 allowed_domains
shell-timed-out = 超過 10 分鐘，已終止
shell-exited = 結束碼 { $status }
shell-signalled = 訊號 { $signal }
run-elsewhere = 這個資料夾不在該員工的 roots 之內，因此程式會在 { $root } 執行。
run-no-gateway = 目前沒有閘道在執行，沙箱內的 `cedarchest mcp` 將無法使用。若程式需要它，請先執行 `cedarchest up`。
run-hosts-refused = 這個程式嘗試連線到未列出的主機。若應允許，請加上：{ $flags }
run-no-variable = --env { $name }：沒有這個環境變數。請先設定，或寫成 --env { $name }=VALUE。

card-field-root = 根目錄
card-field-workdir = 工作目錄
card-field-file_path = 檔案
card-field-sandbox_permissions = 要求的權限
card-field-preset = 新的權限預設
card-field-session = 工作階段

policy-employee-has-shell = 這位員工的 shell 未開啟。請在其 agent.toml 的 [capabilities] 下設定 `shell = true`。若已設定，則是 `switched_off` 或無效的設定檔使它保持關閉。
policy-own-running-shell-only = 這個 shell 工作階段已停止，或不屬於這位員工。請不帶 `--session` 重新連線。
policy-shell-changes-need-green = 威脅等級不是 GREEN，無法開始 shell 工作階段、執行指令或變更檔案。
policy-red-ends-the-shell = 威脅等級為 RED，所有工作階段與指令都已結束。
policy-no-commands-while-paused = 操作人員已暫停這個 shell 工作階段，恢復後再試一次。
policy-root-within-roots = 根目錄必須位於員工的 `roots` 之內，且不在隱藏路徑之下。請改用其他 `--root`，或修改 [capabilities.shell_config]。
policy-mode-within-max-preset = 這超過了員工 agent.toml 中的 `max_preset`，核准也無法放寬。
policy-narrowing-stops-wider-commands = 指令執行期間權限預設被收緊，指令已停止。
policy-pause-freezes-unconfined-commands = 工作階段已暫停，沒有沙箱的指令會凍結到恢復為止。
policy-threat-freezes-unconfined-commands = 威脅等級不是 GREEN，沒有沙箱的指令會凍結到等級調降為止。
policy-only-admins-choose-presets = 只有管理員能選擇權限預設，而且只能在儀表板中進行。
policy-full-access-is-acknowledged = 完整存取會在沙箱之外執行指令，指令可以讀取並修改閘道的主目錄。請先確認了解此風險。

policy-restores-spare-outside-changes = 檢查點之後，這個路徑曾被你的 shell 以外的東西改動，所以你不能還原它。請詢問使用者；管理員可以在儀表板還原。
policy-checkpoints-need-a-sign-in = 檢查點只會顯示在儀表板。請先登入。
policy-only-admins-open-checkpoints = 只有管理員能在儀表板查看檢查點的內容或加以還原。
policy-overwriting-others-is-acknowledged = 這也會覆寫不是經由該員工 shell 做的變更。若確定要這麼做，請加上 `acknowledge` 再試一次；之後仍可復原。
policy-used-checkpoints-are-kept = 根目錄的檢查點在最後一次使用後保留 30 天；若該員工之後又用過 16 個其他根目錄，則保留一週。
