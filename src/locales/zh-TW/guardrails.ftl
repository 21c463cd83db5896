### The reasons of the guardrails that bind employees and maintenance, as an operator reads them in the
### dashboard and in `policy explain`. An agent is told the English.

## Ownership and states

policy-owner-only = 這個工作區屬於另一位員工，也沒有分享給這位員工。
policy-owner-credential = 這位員工沒有這個工作區的憑據。
policy-owner-not-removed = 原本擁有這個工作區的員工已被移除。
policy-ownerless-is-for-operators = 這個工作區沒有擁有者，只有操作者能改指派或刪除。
policy-revoked-gives-status-only = 這個工作區已被暫停授權，只能查看狀態。操作者可以解除暫停。
policy-expired-is-read-only = 這個工作區已到期，仍可列出與讀取。要寫入，請另建一個，或由操作者延長保留期限。
policy-unfinished-is-unusable = 這個工作區還在建立、正在刪除，或建立失敗。

## Switches

policy-workspaces-switched-on = 工作區功能未啟用。請在 config.toml 有效的 [computer_use.workspaces] 裡設定 `enabled = true`。
policy-employee-has-workspaces = 這位員工未啟用工作區。請在它的 agent.toml 的 [capabilities.computer_use_config] 下設定 `workspace = true`。若已設定，則是 `switched_off` 或無效的設定檔使它保持關閉。
policy-employee-has-computer-use = 這位員工未啟用電腦操作。請在它的 agent.toml 的 [capabilities] 下設定 `computer_use = true`。若已設定，則是 `switched_off` 或無效的設定檔使它保持關閉。
policy-computer-use-configured = config.toml 的 [computer_use] 無效，修正之前無法啟動工作階段。
policy-tool-not-denied = 這個工具列在員工的 `denied_tools` 裡。
policy-tool-allowed = 這個工具不在員工的 `allowed_tools` 裡。
policy-denied-read-denies-the-text = 這會顯示檔案的內容或歷史，而 computer_workspace_read 列在員工的 `denied_tools` 裡。
policy-denied-write-denies-every-change = 這會變更工作區的檔案，而 computer_workspace_write 列在員工的 `denied_tools` 裡。
policy-denied-remove-keeps-every-file = 這會把檔案從原路徑移走，而 computer_workspace_remove 列在員工的 `denied_tools` 裡。
policy-denied-list-denies-the-names = 這會顯示有哪些檔案，而 computer_workspace_list 列在員工的 `denied_tools` 裡。
policy-denied-read-denies-the-file-tools = 這會顯示檔案的內容，而 `read` 列在員工的 `denied_tools` 裡。
policy-denied-write-denies-the-file-tools = 這會變更檔案，而 `write` 列在員工的 `denied_tools` 裡。
policy-denied-browser-tools-deny-their-effect = 這能做到員工的 `denied_tools` 裡某個瀏覽器工具所做的事。
policy-no-mount-without-read = 掛載工作區需要 computer_workspace_read 工具，而這位員工不能使用它。
policy-changes-need-green = 威脅等級不是 GREEN，無法啟動或變更任何東西；列出與讀取不受影響。

## Room

policy-workspace-limit = 員工的工作區數量已達 `max_per_agent`。請掛載既有的工作區，或由操作者刪除一個。
policy-byte-quota = 工作區會超過 `max_bytes`，因此沒有寫入。請先移除或縮短檔案。
policy-file-quota = 工作區會超過 `max_files`，因此沒有寫入。請移除檔案，或寫進既有的檔案。
policy-disk-reserve = 主機的剩餘空間會低於 `min_free_bytes`，因此沒有寫入。請先騰出空間。

## Sessions

policy-one-session-per-employee = 每位員工同時只能有一個電腦操作的工作階段，而目前已有一個在執行。
policy-session-limit = Gateway 的瀏覽器數量已達 `max_sessions`，請等其中一個結束，或以 `browser: false` 啟動。
policy-one-session-per-workspace = 另一個工作階段正掛著這個工作區。現在可以列出與讀取，等它結束才能掛載。
policy-changes-need-a-session = 這位員工沒有掛著這個工作區的工作階段。請呼叫 computer_session_start，並以 `workspace` 指定它的 id。
policy-no-changes-while-paused = 工作階段已被操作者暫停。列出與讀取不受影響，繼續之後才能變更。
policy-suspended-employees-get-nothing = 這位員工已被停權，在管理員恢復之前，所有呼叫都會被拒絕。
policy-paused-employees-change-nothing = 這位員工已被暫停，新的工作階段也一樣。讀取不受影響，繼續之後才能變更。
policy-past-a-narrowing-needs-an-admin = 管理員已限縮這位員工的 shell，超出範圍的呼叫只有管理員能核准。
policy-a-narrowing-is-not-shed = 管理員已限縮這位員工的 shell。在管理員於儀表板解除之前，所有工作階段都受此限制。
policy-suspending-from-a-terminal-needs-approval = 已經有管理員，因此這個動作需要管理員在儀表板核准。
policy-changes-need-the-lease = 工作階段對這個工作區的租約已到期或被收回。請啟動新的工作階段重新掛載。
policy-own-running-session-only = 這位員工沒有進行中的電腦操作工作階段。請先呼叫 computer_session_start。
policy-red-ends-sessions = 威脅等級已升為 RED。
policy-sessions-have-a-deadline = 工作階段已達 `max_session_minutes`。
policy-idle-sessions-end = 工作階段已閒置 `idle_minutes`。
policy-replaced-tokens-keep-nothing = 啟動它的權杖已被更換或刪除。
policy-oversight-needs-a-sign-in = 工作階段與檔案只在儀表板顯示，請先登入。
policy-only-admins-intervene = 只有管理員能這樣做，而且只能在儀表板操作。

## The browser

policy-browsing-needs-green = 威脅等級不是 GREEN，任何連線都不會建立，瀏覽器只能查看。
policy-no-browsing-while-paused = 工作階段已被操作者暫停。仍可查看頁面，繼續之後才能操作。
policy-connections-need-an-active-session = 工作階段已暫停或結束，它的頁面與指令都無法連線。
policy-action-budget = 這個工作階段已用完 `max_actions` 次瀏覽器操作。請存好筆記，結束後另外啟動一個。
policy-only-http-and-https = 只能開啟以 http:// 或 https:// 開頭的網址。
policy-private-addresses-need-listing = 這個主機的位址是本機、私有或鏈路本地位址。要允許它，必須把完整的 host:port 加進 `allowed_domains`；萬用字元或只寫名稱都不算。
policy-images-are-built-at-a-terminal = 映像檔要在 gateway 所在的機器上用 `cedarchest image build` 建置。
policy-sweep-own-home-only = 這個容器屬於另一個資料目錄。
policy-sweep-leftovers-only = 這個容器還在使用，或它掛著工作區而這個 gateway 沒有實例鎖。

## The shell

policy-job-limit = 這位員工所有工作階段的背景工作合計已達上限。請用 job_output 等一個完成，或用 job_kill 結束一個。
policy-escalation-needs-a-person = 這次呼叫要求的權限超過工作階段的設定，必須由人核准。
policy-widening-needs-an-admin = 放寬存取權限需要管理員在儀表板核准。
policy-hidden-files-stay-hidden = 這個路徑對沙箱是隱藏的。
policy-writes-stay-in-the-root = read-only 不能變更任何檔案，workspace-write 只能變更根目錄與暫存資料夾裡的檔案。要請人核准這個路徑，請把它放進 `write_paths`，連同 `justification` 重新呼叫。
policy-files-that-run-outside-are-read-only = 其他程式會在沙箱外執行這個檔案，所以它是唯讀的。要請人核准，請把它放進 `write_paths`，連同 `justification` 重新呼叫。
policy-files-stay-in-the-view = 沙箱看不到這個路徑。要請人核准，請把它放進 `read_paths` 或 `write_paths`，連同 `justification` 重新呼叫。
policy-clients-answer-only-where-asked = 用戶端的同意只在設定了 `ask_client` 時有效，在 `cedarchest run` 之下一律無效。
policy-modes-bound-what-is-writable = 沙箱可寫入的範圍會超過它的模式：read-only 不能寫入任何東西，workspace-write 只能寫入根目錄、員工自己的 /tmp 與快取，以及 `writable`。
policy-a-whole-agent-stays-confined = `cedarchest run` 一律把程式限制在沙箱裡，任何核准都不能解除。
policy-only-a-left-shell-is-taken-up = 新的連線只能接續同一個根目錄下、沒有用戶端佔用、十分鐘內用過的工作階段；`run` 的或權杖已更換的工作階段不能接續。
policy-taking-up-widens-nothing = 接續的工作階段，其存取權限不能比新開的更寬。
policy-a-yes-is-not-inherited = 新的連線已接手它的工作階段，而這項工作的權限超出該連線所能擁有的。
policy-left-jobs-run-out = 它的工作階段已有十分鐘沒有用戶端，或它的 `cedarchest run` 已經結束。
policy-no-full-access-under-run = `cedarchest run` 的工作階段不能以完整存取權開啟。請選擇較窄的存取權限。
policy-hidden-paths-cannot-be-asked-for = 這次呼叫要求的路徑對沙箱是隱藏的，任何核准都不能解除。
policy-no-write-paths-past-max-preset = 員工 agent.toml 的 `max_preset` 是 read-only，所以沒有路徑能設為可寫入，任何核准都不能解除。
policy-beyond-the-settings-needs-a-person = 這次呼叫要求的路徑或主機超出員工的設定與授權，必須由人核准。
policy-protected-files-need-a-person = 這次呼叫要寫入其他程式會在沙箱外執行的檔案，每一次都必須由人核准。
policy-read-only-writes-need-a-person = 這次呼叫要在 read-only 之下寫入，每一次都必須由人核准。
policy-withdrawn-reach-stops-commands = 這個指令持有的路徑已不再允許：授權已撤銷、設定已縮小，或隱藏的檔案有所變動。
policy-memory-limit = 員工的指令合計使用的記憶體超過 `max_memory_mib`。請減少同時執行的指令，或由操作者調高。
policy-process-limit = 員工的指令合計的程序數超過 `max_processes`。請減少同時執行的指令，或由操作者調高。
policy-scratch-limit = 員工的 /tmp 與快取已增長到超過 `max_scratch_mib`。請刪除 /tmp 與 $XDG_CACHE_HOME 裡的檔案，或由操作者調高。

## Maintenance and the hook

policy-one-gateway-maintains = 只有持有實例鎖的 gateway 會維護登錄。
policy-maintenance-respects-leases = 有進行中的工作階段掛著這個工作區。
policy-maintenance-erases-only-leftovers = 沒有操作者時，只會清除沒做完的建立或刪除；到期不會刪除任何東西。
policy-only-the-expired-expire = 這個工作區的保留期限還沒到。
policy-used-shells-are-kept = 這個 shell 工作階段正在使用中，或在最近 30 天內用過。
policy-leased-follows-the-record = gateway 對這個工作區租約的事實互相矛盾。管理員可以將它隔離（fence）。請回報這個錯誤。
policy-ownerless-follows-the-record = gateway 對這個工作區擁有者的事實互相矛盾。請回報這個錯誤。
policy-expired-follows-the-record = gateway 對這個工作區狀態的事實互相矛盾。請回報這個錯誤。
policy-host-tools-run-no-operator-command = 這個 cedarchest 指令只供操作者使用。
policy-host-tools-act-as-nobody-else = 員工只能以自己的身分執行 cedarchest，--agent 必須是自己的名稱。
policy-host-tools-only-read-under-a-brake = 這位員工已被暫停，或威脅等級已提高，目前只能讀取。
policy-host-tools-stay-out-of-the-home = 這會碰到 cedarchest 的資料目錄。員工的檔案請用 computer_workspace 工具存取，搜尋時也要避開含有資料目錄的資料夾。

## Answers that last

policy-some-answers-are-for-once = 完整存取、較寬的模式或權限預設、受保護的檔案、read-only 之下的寫入，以及終端機的請求，都只能單次核准。
policy-a-session-grant-needs-a-session = 這次呼叫不屬於任何工作階段。請改為單次、一天或永久核准。
policy-a-yes-to-full-access-is-acknowledged = 完整存取會在沒有沙箱的情況下執行指令，指令可以讀取與變更 gateway 的資料目錄。請先確認風險再核准。
policy-a-grant-is-one-employees = 這項授權屬於另一位員工，或先前同名的員工。
policy-a-grant-runs-out = 這項授權已到期，或是給另一個工作階段的。
policy-a-grant-covers-the-call = 這項授權涵蓋的是其他路徑、主機、呼叫或政策。
policy-a-share-is-its-holders = 這份分享是給這位員工不在其中的團隊，或是給另一位（或先前同名的）員工。
policy-a-share-to-read-only-reads = 這個工作區只分享為可讀，讀取不需要工作階段。要掛上或變更，請 Admin 分享為可寫。
policy-a-share-has-no-past = 那個版次早於這個工作區分享的時間。請選歷史紀錄中列出的版次。
policy-no-grant-for-what-is-once-only = 這件事每一次都必須由人核准。
policy-viewers-keep-to-their-teams = 這不屬於你的帳號所限定的任何團隊。
policy-the-whole-site-is-no-teams = 這涵蓋整個站台，而你的帳號限定於特定團隊。請洽 Admin。
policy-only-given-servers = 這位員工沒有這個伺服器。請把它加進該員工 agent.toml 中 [capabilities] 下的 `servers`。
policy-only-given-servers-connect = 這個伺服器已不屬於這位員工，因此不能連線。
policy-changed-tools-are-withheld = 伺服器已變更或移除這個工具，在管理員於儀表板接受之前不會提供。
policy-red-ends-every-server = 威脅等級為 RED，所有伺服器及其呼叫都會結束。
policy-changing-tools-need-green = 威脅等級不是 GREEN，只能使用唯讀工具。
policy-paused-employees-call-read-only-tools = 這位員工已被暫停，只能使用唯讀工具。
policy-a-narrowing-binds-servers = 管理員已把這位員工限制為唯讀，可能造成變更的工具只能由管理員核准。
policy-no-program-that-agents-can-rewrite = 代理程式可以改寫這個伺服器的程式，進而取得它的密鑰與路徑。請把它安裝在員工與伺服器都無法寫入的資料夾。
policy-servers-keep-to-the-limits = 伺服器超過了這位員工的 `max_memory_mib`、`max_processes` 或 `max_scratch_mib`。
policy-only-dashboard-admins-clear-labels = 只有管理員能清除標籤，而且只能在儀表板中進行。
policy-labels-last-their-time = 此標籤會持續到管理員清除為止，或是它的期限還沒到。
policy-nothing-outlives-its-labels = 你的標籤已被清除，原本執行中的項目隨之結束。
policy-a-grant-covers-no-later-label = 這項授權是在你帶上某個標籤之前給的。
