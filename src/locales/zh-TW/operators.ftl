### Operator commands and approvals

## The gate

gate-waiting =
    目前尚未執行任何動作，請到儀表板的待辦核准。
    請求編號：{ $card }
gate-run-again = 核准後 { $minutes } 分鐘內重新執行這個指令即可；也可以加上 --wait，等管理員決定後直接執行。
gate-void-if = 先前的核准若已超過這段時間，或其對象在核准後有所變動，即不再有效。
gate-waits = 正在等管理員決定。按 Ctrl-C 可停止等待，請求仍會留在待辦清單。
gate-no-admin = 目前還沒有管理員。請用 `cedarchest user add NAME --password-stdin` 新增。
gate-denied = { $admin } 駁回了這筆請求，因此沒有執行。重新執行指令會送出新的請求。
gate-taken = 這筆核准已由同時執行的另一個指令用掉。本次沒有執行任何動作，也沒有送出請求。
gate-void = 請求已過期或已撤回，因此沒有執行。重新執行指令會送出新的請求。
gate-used =
    { $cause }
    核准已使用，需要重新申請。
gate-denied-with-note = { $admin } 駁回了這筆請求，因此沒有執行。備註：{ $note }
gate-long-note = 備註最多 { $most } 個字元。
gate-no-grant = 沒有這項授權，它可能已經結束。請重新載入待辦清單。
gate-no-card = 沒有這筆請求，請重新載入待辦清單。
gate-identity = 偵測到環境變數 { $variable }。

## Notices and cards

notice-unverified = 這筆請求由本機指令列建立，系統無法確認下指令的人是誰
notice-workspace =
    待核准：{ $action } { $id }
    擁有者：{ $owner }；檔案數：{ $files }；位元組數：{ $bytes }
    { notice-unverified }
notice-home =
    待核准：{ $action }
    { notice-unverified }
notice-full-access = 這張卡片無法顯示實際會發生什麼。完整存取沒有沙箱：指令會執行代理可能寫過、而且仍能修改的腳本與程式；它能存取任何檔案與主機，而且都不會留下紀錄；它啟動或留下的東西，在它結束後仍可能繼續作用。
notice-protected = Git、shell、編輯器或代理的用戶端會在沙箱之外自行執行這些路徑上的內容。核准後，這次呼叫可以在那裡放入任何東西。
notice-call = 待核准：{ $employee } 要求呼叫 { $tool }
notice-digest = 另有 { $count } 筆核准請求，來自 { $subjects }。待辦核准中目前有 { $waiting } 筆。
notice-digest-terminal = 本機指令列

card-title-fence = 凍結工作區，收回工作階段的控制權
card-title-revoke = 暫停工作區的授權
card-title-regrant = 恢復工作區的授權
card-title-renew = 延長工作區的保留期限
card-title-delete = 永久刪除工作區及其所有檔案
card-title-reassign = 為工作區指派新的擁有者
card-title-remove_employee = 移除員工 { $subject }
card-title-rotate_token = 更換 { $subject } 的權杖
card-title-suspend_employee = 將員工 { $subject } 停權
card-title-resume_employee = 恢復員工 { $subject }
card-title-install_policy = 安裝站台政策 { $subject }
card-title-call = { $subject } 要求呼叫 { $tool }
card-title-escalation = { $subject } 要求單次提高權限
card-title-reach = { $subject } 要求沙箱以外的路徑或主機
card-title-preset = { $subject } 要求放寬權限預設組
card-title-share = 新增、變更或結束工作區的分享
card-title-join_team = 新增員工到 { $subject }，並取得其成員的所有權限

card-field-workspace_id = 工作區
card-field-owner = 擁有者
card-field-new_owner = 新擁有者
card-field-files = 檔案數
card-field-bytes = 位元組數
card-field-reason = 理由
card-field-employee = 員工
card-field-tool = 工具
card-field-policies = 要求核准的政策
card-field-path = 路徑
card-field-read_paths = 要讀取
card-field-write_paths = 要寫入
card-field-hosts = 要連線至
card-field-content = 內容
card-field-replaces = 將被整份取代的內容
card-field-command = 指令
card-field-justification = 說明
card-field-share = 分享
card-field-employees = 員工
card-field-teams = 團隊
card-field-switches = 各自的開關
card-field-roots = 各自的根目錄

card-note-state_changed = 提出請求之後，工作區的狀態變了。
card-note-employee_removed = 該員工已被移除。
card-note-token_replaced = 提出請求的權杖已被更換。
card-note-employee_suspended = 員工已被停權。
card-note-granted = 已有持續授權涵蓋這筆請求。
card-note-action_failed = 核准已使用，但動作失敗。

## ops computer-workspaces

ops-count = { $count } 個工作區
ops-lost = 登錄遺失了 { $id } 的紀錄。檔案都還在，用 `reassign` 即可交還。
ops-no-home = { $folder } 沒有資料目錄。請用 --home DIR 指定，或用 `cedarchest up` 建立。
ops-none = 還沒有工作區。員工呼叫 computer_session_start 並帶上 workspace = "new" 就會建立。
ops-none-of = { $owner } 沒有任何工作區。
ops-column-id = 工作區
ops-column-state = 狀態
ops-column-owner = 擁有者
ops-column-files = 檔案數
ops-column-bytes = 用量
ops-column-lease = 租約到期
ops-column-expires = 保留期限
ops-no-workspace = 找不到工作區 { $id }。`cedarchest ops computer-workspaces list` 會列出全部。
ops-reason-too-long = 理由超過 { $most } 個字元，請縮短。
ops-confirm = 這會永久刪除工作區及其所有檔案。確定要刪除請加上 --confirm。
ops-done-fence = 已收回 { $id }。原本掛著它的工作階段無法再做任何變更，並會在 15 秒內結束。
ops-done-revoke = 已暫停 { $id } 的授權，擁有者現在只看得到狀態；可用 `regrant` 恢復。
ops-done-regrant = 已恢復 { $id } 的授權，擁有者可以繼續使用。
ops-done-renew = 已延長 { $id }，保留期限從現在重新起算。
ops-done-delete = 已刪除 { $id }，包括檔案與歷史版本。
ops-done-reassign = 已改派 { $id }，新的擁有者可以掛載。
ops-done-share = 已設定 { $id } 的分享（{ $terms }），從下一次呼叫起生效。
ops-share-whom = 請指定分享對象：`employee` 或 `team` 其中之一。
ops-owner-already = { $name } 已經是這個工作區的擁有者。請指定另一位員工。
ops-too-many-shares = 一個工作區最多有 { $most } 份分享。請結束其中一份，或改為分享給團隊。

## agent

agent-none = 還沒有員工。請用 `cedarchest agent add NAME --workspaces` 新增。
agent-missing = 找不到員工 { $name }。`cedarchest agent list` 會列出全部。
agent-exists = 員工 { $name } 已經存在（只差大小寫也算同名），請換一個名字。
agent-bad-root = { $folder } 不能當作 shell 的根目錄：{ $cause }。請指定一個存在的資料夾。
agent-bad-host = { $entry } 不涵蓋任何主機。請寫成 example.com、*.example.com、* 或 主機:連接埠。
agent-added =
    已新增 { $name }，設定檔在 { $file }
    連接用戶端：cedarchest connect claude-code --agent { $name }
agent-no-switches = 所有開關都是關的，目前什麼都不能做。請在設定檔中開啟。
agent-workspaces-off = 工作區功能尚未啟用。請確認 config.toml 的 [computer_use.workspaces] 有效，且設有 `enabled = true`。
agent-removed =
    已移除 { $name }，權杖隨即失效，資料夾已移到 { $folder }
    它的工作區已成為無主，請用 `cedarchest ops computer-workspaces` 改派或刪除。
agent-column-name = 員工
agent-column-computer = 電腦操作
agent-column-workspaces = 工作區
agent-column-shell = SHELL
agent-column-roots = 根目錄
agent-column-state = 狀態
agent-column-teams = 團隊
agent-state-active = 正常
agent-state-suspended = 已停權
agent-state-paused = 已暫停
agent-state-narrowed = 已限縮為 { $preset }
agent-suspended = 已將 { $name } 停權。進行中的一切會在一秒內結束，執行 `agent resume` 之前所有呼叫都會被拒絕。
agent-resumed = 已恢復 { $name }，停權與暫停都已解除。
token-only-voided = { $name } 先前的權杖已失效，但無法儲存新的權杖：{ $cause }。排除問題後請執行：cedarchest agent token { $name }
brake-not-stored = 這會解除一項尚未儲存的限制，因此沒有執行。請在儲存後再試。{ $cause }
agent-on = 開
agent-off = 關
agent-how-many = 一次請指定 1 到 { $most } 位員工。
agent-named-twice = { $name } 重複出現。每位員工只需列出一次。

## Guardrails

policy-agents-are-not-operators = 這個行程帶有 AI 員工的身分，不能執行操作者指令。請改在你自己的終端機執行。
policy-inbox-needs-a-sign-in = 待辦清單只能在儀表板查看，請先登入。
policy-only-dashboard-admins-decide = 只有管理員能在儀表板執行這個動作。
policy-viewers-change-nothing = 檢視者只能查看，不能變更。請洽管理員。
policy-terminal-orders-need-approval = 從終端機變更工作區之前，需要管理員在儀表板核准。
policy-home-changes-need-approval = 已經有管理員，因此這個動作需要先在儀表板核准。
policy-only-a-yes-is-redeemed = 這次呼叫尚未獲得核准。
policy-approval-is-an-admins = 只有管理員在儀表板給的核准才有效。
policy-approval-is-fresh = 核准已過期，請重新申請。
policy-approval-covers-the-request = 這筆核准針對的是別的動作、理由或參數，請重新申請。
policy-approval-covers-the-state = 申請之後工作區的狀態變了，請重新申請。
policy-cards-are-decided-once = 這筆請求已不在等待決定。
policy-inbox-is-bounded = 你在儀表板待辦清單中的請求太多了。請等管理員處理一部分，或等它們過期。
policy-order-fits-the-state = 工作區目前的狀態不適用這個動作：`regrant` 用於已暫停授權的工作區，`renew` 用於可用或已到期的，`revoke` 用於擁有者還能使用的，`reassign` 與 `share` 用於已建立完成且不在刪除中的。

## Accounts

account-missing = 沒有 { $name } 這個帳號。所有帳號的名稱都在 accounts.json 裡。
account-bad-name = { $name } 不能當作帳號名稱。請使用最多 { $most } 個文字、數字或 `-_.@`，並以文字或數字開頭。
account-password-length = 密碼至少要 { $least } 個字元，最多 { $most } 個位元組，請換一個。
account-password-control = 密碼含有換行或控制字元，登入表單無法輸入，請換一個。
account-taken = { $name } 這個名稱已有人使用，請換一個。
account-limit = 帳號已達上限 { $most } 個，請先移除一個。
account-link-used = 這個連結已經用過，或來自 gateway 先前的某次執行。
account-busy = 正在驗證的登入太多，請稍後再試。
account-signed-out = 你尚未登入，或登入已失效，請重新登入。
account-wrong = 名稱或密碼不正確。
account-throttled = 這個名稱輸錯密碼太多次，請在 { $seconds } 秒後再試。
account-added = 已建立第一位管理員 { $name }，請到 gateway 的網址登入。
account-reset = 已重設 { $name } 的密碼，請啟動 gateway 後登入。
account-prompt = 密碼（不會顯示）：
account-teams = `teams` 用來把檢視者限定在至少一個團隊。Admin 不能被限定；要看整個站台請省略它。
team-missing = 沒有名為 { $name } 的團隊。請在儀表板的「員工」頁新增，或在資料目錄寫入 teams/{ $name }.toml。
team-exists = 已經有名為 { $name } 的團隊（只差大小寫視為同名）。請換一個名稱。
team-has-old-share = { $id } 仍分享給先前的團隊 { $name }。請先結束該分享，或換一個名稱。
team-keeps-it-off = teams/{ $name }.toml 的 `switched_off` 讓這個開關保持關閉。請修改該檔案，或將員工移出團隊。
card-field-employee-labels = 其標籤
card-title-apply_settings = 變更機群的 { $subject } 個設定檔
