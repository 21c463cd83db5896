## The frame

dash-overview = 總覽
dash-inbox = 待辦
dash-workspaces = 工作區
dash-sessions = 工作階段
dash-employees = 員工
dash-activity = 活動
dash-policies = 政策
dash-settings = 設定
dash-skip = 跳到主要內容
dash-sign-out = 登出
dash-role-admin = 管理員
dash-role-viewer = 檢視者
dash-threat = 威脅等級
dash-threat-GREEN = 綠色
dash-threat-YELLOW = 黃色
dash-threat-RED = 紅色
dash-threat-about-GREEN = 綠色：員工照常工作。
dash-threat-about-YELLOW = 黃色：拒絕新的工作階段、瀏覽器操作、指令與寫入，讀取不受影響。
dash-threat-about-RED = 紅色：結束所有工作階段，也無法啟動或寫入任何東西。
dash-broken = 修正以下問題之前，員工的請求會被拒絕：
dash-unstored = { $brake }（{ $subject }）目前只保存在這個 gateway 的記憶體中，一旦可以就會儲存。在那之前，其他行程不知道這項變更，重新啟動也會遺失。
dash-brake-threat = 威脅等級
dash-brake-suspend = 停權
dash-brake-pause = 暫停
dash-brake-narrow = 權限限縮
dash-brake-switch_off = 關閉開關
dash-brake-withdraw_cards = 撤回等待中的請求
dash-brake-stop = 結束工作階段
dash-brake-preset = 工作階段的權限限縮
dash-brake-fence = 凍結
dash-brake-revoke = 暫停工作區授權
dash-brake-revoke_grant = 撤銷授權
dash-offline = Gateway 沒有回應，這一頁的內容可能已經過時。
dash-keys = 鍵盤快速鍵

## Words that many pages use

dash-cancel = 取消
dash-close = 關閉
dash-save = 儲存
dash-remove = 移除
dash-search = 搜尋
dash-clear = 清除這個篩選條件
dash-previous = 上一頁
dash-next = 下一頁
dash-newest = 最新
dash-older = 更早
dash-page-range = 第 { $first }–{ $last } 筆，共 { $total } 筆
dash-no-match = 沒有符合的項目
dash-no-match-about = 請減少關鍵字，或清除篩選條件。
dash-rows-older = 還有更早的紀錄。按「更早」繼續往前看。
dash-rows-damaged = 已略過 { $count } 筆損壞的紀錄。請執行 cedarchest audit verify。
dash-rows-lost = 有紀錄在保存期限前遺失。請執行 cedarchest doctor。
dash-kept-from = 更早的紀錄已不再保存。紀錄起點：
dash-counted-from = 統計起點
dash-no-match-yet = 這一段紀錄裡沒有。按「更早」繼續往前找。
dash-none = 無
dash-never = 永不
dash-now = 現在
dash-name = 名稱
dash-password = 密碼
dash-workspace = 工作區
dash-employee = 員工
dash-path = 路徑
dash-action = 動作

## Signing in

dash-sign-in = 登入
dash-sign-in-about = 查看並掌控 AI 員工的一舉一動。
dash-setup = 建立第一位管理員
dash-setup-about = 這個連結只能用一次。其他帳號之後在「設定」新增。
dash-setup-submit = 建立帳號
dash-password-rule = 至少 8 個字元。
dash-no-account = 目前還沒有帳號。請開啟「cedarchest up」印出的連結，或執行：
dash-no-script = 儀表板需要 JavaScript，請允許這個網址執行後重新載入。
dash-lost-password = 忘記密碼？
dash-lost-password-about = 先停止 gateway，再到它所在的機器上執行：

## Refusals. In Chinese, a `dash-refused` line stands before a refusal that exists only in English.

dash-problem = 沒有執行
dash-problem-missing = 找不到
dash-no-page = 這個網址沒有頁面。
dash-foreign-form = 這份表單來自其他網站，請直接在這裡登入。
dash-too-large = 這個檔案超過 4 MiB，無法顯示，請下載後查看。
dash-not-text = 這個檔案不是 UTF-8 文字，請下載後查看。
dash-refused-not_found = 找不到這個項目。
dash-refused-invalid_arguments = 輸入的內容有誤。
dash-refused-revision_conflict = 工作區已有新的變更，請重新載入後再試。
dash-refused-history_gone = 這個版本已不在歷史紀錄中。
dash-refused-other = 無法完成這項操作。

## What was just done

dash-done-approvals-decide = 已記錄你的決定。
dash-done-grants-revoke = 已撤銷這項授權。
dash-done-computer_workspaces-fence = 已凍結，目前沒有工作階段控制這個工作區。
dash-done-computer_workspaces-revoke = 已暫停這個工作區的授權。
dash-done-computer_workspaces-regrant = 擁有者可以再次使用這個工作區。
dash-done-computer_workspaces-renew = 保留期限已從現在重新起算。
dash-done-computer_workspaces-delete = 已刪除工作區。
dash-done-computer_workspaces-reassign = 已改指派給新的擁有者。
dash-done-computer_workspaces-restore = 已還原，並記為一個新版本。
dash-done-computer_workspaces-purge = 已清除這個路徑的舊版本。
dash-done-sessions-pause = 已暫停這位員工的所有工作階段。
dash-done-sessions-resume = 這位員工的工作階段已繼續。
dash-done-sessions-stop = 已結束工作階段。除非停權，這位員工仍可開始新的工作階段，但權限不會更大。
dash-done-permission-set = 已變更這個工作階段的存取權限。
dash-done-permission-set_default = 已儲存，之後開始的工作階段會套用。
dash-done-threat-set = 已設定威脅等級。
dash-done-employees-set_switch = 已儲存，從這位員工的下一次呼叫開始生效。
dash-done-employees-suspend = 已將這位員工停權，進行中的一切都已結束。
dash-done-employees-resume = 這位員工可以再次工作。
dash-done-employees-lift_narrowing = 已解除限縮，新的工作階段會使用預設的存取權限。
dash-done-users-add = 已新增帳號。
dash-done-users-remove = 已移除帳號。
dash-done-users-set_password = 已變更你的密碼。

## Overview and inbox

dash-overview-about = 員工正在做什麼，以及哪些事在等你處理。
dash-tile-waiting = 待核准
dash-tile-waiting-about = { $count ->
        [0] 沒有待辦事項
       *[other] 等待管理員決定
    }
dash-tile-sessions-about = 電腦 { $computers }，Shell { $shells }
dash-tile-workspaces-about = 共存放 { $size }
dash-tile-denied-about = 24 小時共 { $total } 次
dash-latest-denials = 最近的拒絕
dash-all-activity = 所有活動
dash-denials-none = 還沒有任何拒絕
dash-denials-none-about = 政策拒絕呼叫時，會連同那條政策顯示在這裡。
dash-welcome = 連接第一位 AI 員工
dash-welcome-about = 下面的指令會印出要貼進 MCP 用戶端的設定。之後它的每次呼叫都會即時顯示在這裡。
dash-inbox-about = 必須由人同意的請求。核准只涵蓋卡片上的內容；除非你指定效期，否則只能用一次。
dash-inbox-none = 沒有待辦事項
dash-inbox-none-about = 來自終端機與員工的請求會即時出現在這裡，不必重新載入。
dash-long-value = 內容很長，請捲動閱讀全部 { $count } 個字元。
dash-approve = 核准
dash-deny = 駁回
dash-lapses = 失效時間：
dash-earlier = 先前的請求
dash-scope = 核准的效期
dash-scope-once = 僅此一次
dash-scope-session = 這個工作階段內
dash-scope-day = 一天內
dash-scope-always = 永久
dash-note = 備註
dash-note-for = 給請求者的備註（選填）
dash-lasting-reach = 持續有效的核准會把這些路徑與主機開放給這位員工的所有指令，不只這一個。
dash-lasting-targets = 持續有效的核准涵蓋下列各項，不論寫入或送出什麼內容：
dash-lasting-call = 持續有效的核准涵蓋之後每一次完全相同的呼叫。
dash-grants = 持續授權
dash-grants-about = 每一項都是持續有效的核准。撤銷時，正在使用它的指令也會停止。
dash-grant-read_paths = 可讀取
dash-grant-write_paths = 可寫入
dash-grant-hosts = 可連線至
dash-grant-targets = 涵蓋
dash-grant-policies = 要求核准的政策
dash-grant-revoke = 撤銷
dash-grant-unreadable = 這個檔案不提供任何授權：
dash-card-approved = 已核准
dash-card-denied = 已駁回
dash-card-used = 已使用
dash-card-withdrawn = 已撤回
dash-card-expired = 已逾期

## Workspaces

dash-workspaces-about = 員工用來跨工作階段保存檔案的資料夾。
dash-workspaces-none = 還沒有工作區
dash-workspaces-none-about = 員工啟動工作階段時指定工作區為「new」，就會建立一個。連接 AI 員工的方法：
dash-workspaces-search = 名稱、擁有者或 id
dash-owner = 擁有者
dash-state = 狀態
dash-size = 大小
dash-files = 檔案
dash-lease = 租約
dash-lease-held = 使用中
dash-lease-free = 閒置
dash-lease-until = 至
dash-expires = 到期
dash-state-any = 所有狀態
dash-state-creating = 建立中
dash-state-ready = 可使用
dash-state-expired = 已到期
dash-state-revoked = 已暫停授權
dash-state-ownerless = 無主
dash-state-deleting = 刪除中
dash-state-failed_create = 建立失敗
dash-order = 排序
dash-order-recent = 最近使用優先
dash-order-size = 最大的優先
dash-order-owner = 依擁有者
dash-fence = 凍結
dash-fence-ask = 要凍結這個工作區嗎？
dash-fence-about = 等進行中的寫入完成後，收回目前工作階段的控制權。擁有者之後仍可再次掛載。
dash-fence-reason = 原因（選填，會記入稽核）
dash-revoke = 暫停授權
dash-revoke-about = 停止所有讀取、寫入與掛載，檔案不受影響。
dash-regrant = 解除暫停
dash-regrant-about = 讓擁有者可以再次使用。
dash-renew = 延長
dash-renew-about = 重新起算保留期限。
dash-reassign = 改指派
dash-reassign-ask = 指派新的擁有者
dash-lost = 需要救回
dash-lost-about = 登錄遺失了這個工作區的紀錄。檔案都還在，備份也會包含。改指派即可交還，但登錄遺失的修訂版不會回來。
dash-reassign-about = 新的擁有者可以讀取其中所有檔案及其歷史。
dash-delete = 刪除
dash-delete-ask = 要刪除這個工作區嗎？
dash-delete-about = 這會清除 { $owner } 的 { $files } 個檔案（{ $size }）與全部歷史，而且無法復原。
dash-revision = 版本 { $revision }
dash-download-file = 下載這個檔案
dash-download = 下載封存檔
dash-files-search = 路徑的一部分
dash-files-none = 還沒有檔案
dash-files-none-about = 員工寫在這裡的內容，工作階段結束後仍會保留。
dash-file-empty = 這個檔案是空的。
dash-hash-unknown = 不明
dash-unprocessable = 有 { $count } 個從主機放入的項目無法處理，不會讀取也不會列出名稱。

## History

dash-history = 歷史
dash-history-none = 沒有可顯示的變更
dash-history-none-about = 每一次寫入、編輯、移動與移除都會列在這裡，也都可以還原。
dash-history-of-file = 只看這個檔案
dash-change-write = 寫入
dash-change-edit = 編輯
dash-change-move = 移動
dash-change-remove = 移除
dash-change-restore = 還原
dash-change-host = 在主機上變更
dash-change-recovery = 救回
dash-change-gone = 內容已不再保留
dash-jump = 前往
dash-jump-about = 版本
dash-restore-before = 回到這次變更之前
dash-restore-after = 回到這次變更之後
dash-restore-file = 將檔案還原到 #{ $revision }
dash-restore-all = 將工作區還原到 #{ $revision }
dash-restore-none = 沒有可還原的內容
dash-diff-not-text = 只會比較 4 MiB 以內的文字。這個版本仍然可以還原。
dash-diff-gone = 這份內容已不再保留：可能已被清除，或為了較新的版本而騰出空間。
dash-diff-same = 內容沒有改變。
dash-purge = 清除歷史
dash-purge-ask = 要清除這個路徑的舊版本嗎？
dash-purge-about = 這是用來處理誤寫的機密，而且無法復原。檔案目前的內容會保留，請先修改或移除它。

## Sessions

dash-sessions-about = 這個 gateway 上正在使用的瀏覽器與 Shell。
dash-sessions-none = 沒有進行中的工作階段
dash-sessions-none-about = 員工啟動電腦操作或使用 Shell 後，工作階段就會出現在這裡。
dash-session = 工作階段
dash-kind-computer = 電腦操作
dash-kind-shell = Shell
dash-running = 執行中
dash-paused = 已暫停
dash-started = 開始時間
dash-ends = 最晚結束
dash-root = 根目錄
dash-jobs = 背景工作
dash-screenshot = 最新截圖
dash-browser = 瀏覽器
dash-page = 頁面
dash-pause = 暫停
dash-resume = 繼續
dash-stop = 結束
dash-suspend = 停權
dash-suspend-about = 結束這位員工進行中的一切，並在恢復之前拒絕所有呼叫。
dash-access-stays = 限縮後的權限會跟著這位員工，套用到所有工作階段，直到管理員解除。
dash-access = 存取權限
dash-access-ask = { $employee } 這個工作階段的存取權限
dash-access-cap = 這位員工的 agent.toml 最多只允許「{ $preset }」。
dash-preset-read-only = 唯讀
dash-preset-workspace-write = 工作區寫入
dash-preset-danger-full-access = 完整存取
dash-preset-about-read-only = 未經核准不能變更任何檔案。
dash-preset-about-workspace-write = 可變更根目錄與暫存資料夾裡的檔案，其餘須經核准。
dash-preset-about-danger-full-access = 沒有沙箱，也不會詢問。
dash-full-access-warning = 我了解風險。
dash-full-access-acknowledge = 指令可以讀取與變更 gateway 使用者能碰到的一切，包括政策、帳號與所有工作區。

## Employees

dash-employees-about = 每位 AI 員工可以使用的功能。開關從下一次呼叫開始生效。
dash-employees-none = 還沒有員工
dash-employees-none-about = 員工是 AI 代理工作時使用的身分。請在終端機新增：
dash-token = 權杖
dash-token-about = 用戶端用來表明身分的憑據。
dash-token-rotate = 更換
dash-token-rotate-ask = 要更換 { $name } 的權杖嗎？
dash-token-rotate-about = 先前的權杖會全部失效，由它啟動的工作階段、指令與請求也會結束。本機使用 stdio 的用戶端會自行重新連線，其他用戶端需要新的權杖。
dash-token-rotated = { $name } 已有新的權杖。
dash-token-rotated-about = 請提供給透過 HTTP 連線的用戶端。
dash-active = 正常
dash-suspended = 已停權
dash-suspended-by = 由 { $operator } 停權 ·
dash-suspended-for-removal = { $operator } 已核准移除，但 cedarchest agent remove 尚未執行 ·
dash-narrowed = 已限縮為「{ $preset }」
dash-narrowed-about = 所有 shell 工作階段都不會超過這個權限。
dash-lift = 解除
dash-switch-computer_use = 電腦操作
dash-switch-workspace = 工作區
dash-switch-shell = Shell
dash-switch-about-computer_use = 啟動工作階段並使用瀏覽器。
dash-switch-about-workspace = 建立、掛載與寫入工作區。
dash-switch-about-shell = 在根目錄的沙箱中執行指令。
dash-list-allowed_domains = 網站
dash-list-roots = 根目錄
dash-list-shell_domains = Shell 可連線的主機
dash-list-readable = 另可讀取
dash-list-writable = 另可寫入
dash-list-allowed_tools = 僅限這些工具
dash-list-denied_tools = 禁用的工具

## Activity

dash-activity-about = 每一次決定，以及做出決定的政策。
dash-resource = id 或主機
dash-activity-none = 還沒有任何活動
dash-activity-none-about = 每次呼叫在做出決定後就會列在這裡。
dash-decisions = 決定
dash-security-log = 安全稽核
dash-span-hour = 1 小時
dash-span-day = 1 天
dash-span-week = 1 週
dash-counts = 允許 { $allowed } 次，拒絕 { $denied } 次
dash-time = 時間
dash-who = 執行者
dash-on = 對象
dash-terminal = 本機指令列（身分未驗證）
dash-request = 請求
dash-policy = 政策
dash-event = 事件
dash-details = 詳細資料
dash-outcome = 結果
dash-outcome-any = 所有結果
dash-outcome-allow = 允許
dash-outcome-deny = 拒絕
dash-outcome-ask = 須核准
dash-routine = 含例行項目
dash-routine-about = 一併列出操作者獲准的動作、工作階段續約與維護。

## Policies

dash-policies-about = 決定每一次呼叫的 Cedar 規則。禁止一律優先於允許。
dash-policies-search = id 或內容
dash-permit = 允許
dash-forbid = 禁止
dash-shadow = 試行
dash-origin-builtin = 內建政策
dash-origin-site = 本站政策
dash-site-none = 本站還沒有自己的政策。資料目錄的 policies 資料夾裡每個 .cedar 檔都會生效；下面的指令會先檢查檔案再放進去：
dash-policy-count = { $count } 條政策
dash-hits = 命中 { $count } 次
dash-shadow-forbid = 若生效會多拒絕 { $allowed } 次；另有 { $denied } 次原本就被拒絕
dash-shadow-permit = 符合 { $denied } 次被拒絕與 { $allowed } 次被允許的呼叫
dash-policy-calls = 查看相關呼叫
dash-policy-gone = 目前沒有這個 id 的政策，可能已經改名或移除。
dash-policy-warnings = { $count } 項警告：有規則可能達不到原本的用意。
dash-site-error = 本站政策無法載入，修正之前員工的呼叫都會被拒絕。
dash-explain = 解釋
dash-explain-about = 查詢一次呼叫現在會得到什麼決定，不會真的執行。
dash-explain-changes = 需要改變什麼
dash-facts = 事實

## Settings

dash-settings-about = 預設值、帳號與儀表板外觀。
dash-default-access = 預設存取權限
dash-default-access-about = 套用於新的 Shell 工作階段；進行中與接續的維持不變。
dash-default-overridden = 這個 gateway 設定了 CEDARCHEST_PERMISSION_MODE，所以不論這裡選什麼，新的工作階段都是「{ $preset }」。
dash-accounts = 帳號
dash-accounts-about = 管理員可以操作；檢視者看得到一切，但不能變更。
dash-account-add = 新增帳號
dash-account-remove-ask = 要移除 { $name } 嗎？
dash-account-remove-about = 這個帳號會立刻被登出，它做過的事仍留在紀錄中。
dash-role = 角色
dash-password-change = 變更密碼
dash-password-change-about = 變更後所有裝置都會登出，請用新密碼重新登入。
dash-password-current = 目前的密碼
dash-password-new = 新密碼
dash-appearance = 外觀
dash-appearance-about = 只影響這個瀏覽器。
dash-theme = 主題
dash-theme-system = 跟隨系統
dash-theme-light = 淺色
dash-theme-dark = 深色
dash-language = 語言
dash-metrics = 監控指標
dash-scrape-about = Prometheus 以抓取權杖作為 bearer token。它不能存取其他功能，在被取代之前一直有效。
dash-scrape-none = 尚未核發抓取權杖。
dash-scrape-since = 目前的權杖核發於
dash-scrape-issue = 核發權杖
dash-scrape-replace = 取代權杖
dash-scrape-issued = 請現在就複製抓取權杖。
dash-scrape-issued-about = 系統只保存它的雜湊，之後無法再次顯示。

## Guardrails

policy-only-admins-add-accounts = 只有第一位管理員能這樣建立。之後的帳號請由管理員在儀表板的「設定」新增。
policy-only-admins-manage-sign-ins = 只有管理員能移除帳號或核發抓取權杖，而且只能在儀表板操作。
policy-one-admin-remains = 這是唯一的管理員，請先新增另一位。
policy-a-password-is-its-holders = 密碼只能由本人登入儀表板後變更。
policy-reset-needs-the-gateway-stopped = 遺失的密碼只能在終端機重設，而且這個資料目錄不能有 gateway 在執行。請先停止 gateway 再試一次。
policy-accounts-and-metrics-need-a-sign-in = 帳號與指標只在儀表板顯示，請先登入。
dash-upload = 上傳檔案
dash-upload-about = 路徑不能包含的字元會換成 _。若名稱已被使用，檔名會加上編號。
dash-upload-folder = 資料夾（可不填）
dash-upload-replace = 取代同名檔案；舊版本會留在歷史紀錄裡
dash-upload-send = 上傳
dash-done-upload = 已上傳。

## Checkpoints

dash-checkpoints = 檢查點
dash-checkpoints-about = 每個指令在 shell 根目錄裡改了什麼，以及如何還原。
dash-checkpoints-none = 還沒有檢查點
dash-checkpoints-none-about = 每個改動 shell 根目錄的指令，都會在這裡留下一個檢查點。
dash-cause-restore = 由員工還原
dash-cause-admin_restore = 由管理員還原
dash-cause-outside = 來自外部的變更
dash-cause-outside-about = 這些變更不是經由這位員工的 shell 做的。所示時間是發現它們的時間。
dash-paths-changed = { $count } 個路徑
dash-paths-unknown = 尚未結束
dash-pinned = 已釘選
dash-undo-link = 時間軸
dash-undo-all = 全部還原到這一步之前
dash-undo-later = { $count ->
    [0] 還原本身也可以復原。
   *[other] 之後的 { $count } 個步驟會一併撤回。還原本身也可以復原。
}
dash-undo-path = 還原
dash-undo-path-over = 還原並覆寫外部變更
dash-overwrite-ask = 要覆寫來自外部的變更嗎？
dash-overwrite-about = 這 { $count } 個路徑不是由這位員工的 shell 改動的。還原會一併撤回這些變更，並先為它們留下檢查點。
dash-changes-files = 檔案與資料夾（{ $count }）
dash-changes-git = Git 自己的檔案（{ $count }）
dash-changes-more = 另有 { $count } 項。
dash-path-added = 新增
dash-path-removed = 移除
dash-path-changed = 變更
dash-path-uncovered = 未涵蓋
dash-show-diff = 顯示差異
dash-uncovered = 未完整涵蓋
dash-uncovered-some_files = 未完整涵蓋。過大或無法讀取的檔案：{ $count } 個。請調高該員工 agent.toml 裡的 max_checkpoint_mib。
dash-uncovered-too_many_files = 的檔案太多，因此沒有檢查點。請改用較小的根目錄，或把資料夾列入 .gitignore。
dash-uncovered-no_room = 因空間不足而沒有檢查點。請釋出磁碟空間，或調高該員工 agent.toml 裡的 max_checkpoint_mib。
dash-done-checkpoints-restore = 已還原。
dash-done-checkpoints-restore-but = 已還原。被忽略的資料夾不在檢查點裡，所以沒有回來。
dash-restored-partly = 其餘都已還原，但不包括：{ $paths }
