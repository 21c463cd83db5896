## policy check 與 policy install

check-valid = 有效：內建政策 { $builtin } 條，站台政策 { $site } 條，性質 { $properties } 項。
check-warning = { $place }：警告：{ $policy }：{ $message }
check-annotation = @{ $name } 在這裡沒有作用。站台政策可用 @id、@reason、@label 與 @shadow。
check-no-employee = 這個資料目錄沒有名為「{ $name }」的員工，請檢查拼字。
check-host-spelling = 不會有主機叫做「{ $name }」。請用小寫與 Punycode，結尾不加句點。
check-not-nfc = 這條政策的文字不是 Unicode NFC。工作區路徑不受影響，但其他文字裡帶重音的名稱可能永遠比對不到。請重新輸入名稱。
check-workspace-path = 「{ $text }」比對不到任何工作區路徑。路徑不會以「/」或「.」開頭，最多四層，以「/」分隔，名稱只含文字、數字、空格與 -_.()。請寫成 "notes/*" 的形式。
check-shell-path = 「{ $text }」比對不到 shell 的任何路徑。那些路徑是解析過的絕對路徑，沒有「~」、「.」或「..」，結尾也沒有「/」。請寫成 "/home/ann/notes/*" 或 "*/.env" 的形式。
check-plain-star = 「{ $text }」裡的 * 只代表它自己，在 `like` 之後才是萬用字元。
check-no-tool = 沒有名為「{ $name }」的工具。`cedarchest call --agent NAME` 會列出員工的工具。
check-no-tool-in-common = 它與所屬團隊的 `allowed_tools` 沒有共同的工具，因此無法呼叫任何工具。請在每份清單中都列出它需要的工具。
check-no-team = 這個資料目錄沒有名為「{ $name }」的團隊，請檢查拼字。
check-tool-misspelt = 沒有名為「{ $name }」的工具。是指「{ $tool }」嗎？
check-permit-grants-nothing = 這條 permit 不會改變任何事。站台只能授予 `connect` 與其他伺服器的工具：其餘動作不是已經允許，就是無論如何都禁止。若只想允許這些，請寫一條帶 `unless` 的 `forbid`。
check-permit-overruled = 這條 permit 不會改變任何事，因為 { $policy } 禁止了它比對到的一切。請替那條政策加上 `unless`。
check-bash-can-read = `read` 已禁用，但用 `bash` 執行的指令仍能讀取同樣的檔案。請一併禁用 `bash`，或改為允許 `read` 並把機密檔案列入 `hide`。
check-bash-can-write = `write` 已禁用，但用 `bash` 執行的指令仍能變更同樣的檔案。請一併禁用 `bash`，或設定 `max_preset = "read-only"`。
way-command-reads = 它只約束檔案工具，`cat` 之類的指令（`exec`）仍能讀取同樣的檔案。對指令有效的做法：在 agent.toml 設定 `{ $hide }` 與 `max_preset = "workspace-write"`，或一併禁止 `exec`。
way-command-writes = 它只約束檔案工具，指令（`exec`）仍能變更同樣的檔案。對指令有效的做法：在 agent.toml 設定 `max_preset = "read-only"`，或設定 `{ $hide }` 與 `max_preset = "workspace-write"`，或一併禁止 `exec`。
way-full-access-files = 完整存取下的指令（`exec`）沒有沙箱，仍能存取同樣的檔案。有效的做法：在 agent.toml 設定 `max_preset = "workspace-write"`，或禁止該模式下的 `exec`。
way-full-access-connects = 完整存取下的指令（`exec`）沒有沙箱，連線不經詢問。有效的做法：在 agent.toml 設定 `max_preset = "workspace-write"`，或禁止該模式下的 `exec`。
way-full-access-home = 完整存取下的指令（`exec`）能直接存取工作區的資料夾。有效的做法：在 agent.toml 設定 `max_preset = "workspace-write"`，或禁止該模式下的 `exec`。
way-list = `list` 仍會顯示這些檔案的名稱、大小與雜湊值。禁止 `list` 會隱藏整個工作區的這些資訊。
way-remove = `remove` 仍能移除這些檔案。要讓它們維持原狀，請兩者都禁止。
way-write = `write` 仍能取代這些檔案的內容。要讓它們維持原狀，請兩者都禁止。
way-other-words = 它依據指令的文字判斷，換個寫法就能做同樣的事。只有沙箱能限制指令。
way-other-tool = 它依據工具名稱判斷，別的工具可能做同樣的事。針對動作的規則才會約束所有工具。
way-open-to = { $way }可這麼做的員工：{ $names }。
check-third-entity = 它讀取了主體與資源以外實體的屬性或所屬團隊。請求不帶這些屬性，政策可能因此出錯而拒絕請求。
check-builtin-folder = { $path } 的結構是內建政策，這裡要的卻是站台政策。請改用 --builtin { $path }。
install-done = 已安裝 { $path }，從下一個請求起生效。
install-no-builtin = `policy install` 不能搭配 --builtin：閘道一律使用自己內建的政策。
install-bad-name = 政策檔的名稱必須以 .cedar 結尾且不能以句點開頭，否則閘道不會讀取。請將 { $name } 改名。
install-too-large = { $name } 超過 { $kib } KiB，無法完整顯示給管理員。請拆成多個檔案。
install-does-not-load = 政策將無法載入，因此沒有安裝：{ $cause }

## policy prove

prove-no-solver = 這個指令需要求解器 cvc5，但無法啟動：{ $cause }。請先安裝（Debian 或 Ubuntu：`apt install cvc5`；其他系統見 https://cvc5.github.io），再把它放進 PATH 或以變數 CVC5 指定。閘道本身不需要它。
prove-no-properties = 沒有可證明的性質。性質應放在 properties/*.cedar。
prove-third-entity = 無法對 { $policy }（{ $place }）做任何證明：它讀取了主體與資源以外實體的屬性，而請求不帶這些屬性。請只使用 `principal`、`resource` 與 `context`。
prove-for-any = 不論站台政策怎麼寫：
prove-for-none = 只有內建政策時：
prove-for-installed = 在已安裝的站台政策下：
prove-but = 但{ $way }
prove-defeated = 標示 ! 的 { $count } 項性質只對它們指名的動作成立，另有動作能達到同樣的效果。
prove-failed = 未能證明 { $id }：{ $says }
prove-allowed = 但 { $policies } 允許了這個請求：{ $call }。
prove-site-could-allow = 但沒有護欄擋住這個請求，一條 permit 就能允許它：{ $call }。
prove-refused = 但 { $policies } 拒絕了這個請求：{ $call }。
prove-site-could-refuse = 但站台政策可以拒絕這個請求：{ $call }。
prove-ungranted = 但沒有政策允許這個請求：{ $call }。
prove-never-fails = 內建政策與性質在求值時都不會出錯。
prove-fails = 但 { $policy }（{ $place }）會在這個請求上出錯：{ $call }。
prove-not-dead = 每條內建政策與每項性質都至少影響一個請求。
prove-dead = 但 { $policy }（{ $place }）不影響任何請求。
prove-also = 以下動作也不成立：{ $actions }。
prove-done = 已證明 { $properties } 項性質，涵蓋 { $actions } 種動作的所有請求。{ $policies } 條內建政策都不會出錯，也沒有無用的政策。
prove-not-done = 有 { $count } 項主張不成立。

## policy diff

diff-more = { $actions }：允許的變多
diff-less = { $actions }：允許的變少
diff-both = { $actions }：允許的有增有減
diff-same = 與先前相同：{ $actions }
diff-now-allowed = 改為允許（見 { $policies }）：{ $call }。
diff-now-refused = 改為拒絕（見 { $policies }）：{ $call }。
diff-allows-more = 這項變更會允許先前被拒絕的請求。
diff-allows-no-more = 這項變更不會多允許任何請求。

## policy replay

replay-no-log = { $home } 沒有可重播的決策紀錄。請檢查 --home。
replay-empty-window = --since 必須早於 --until。若要最近 24 小時之前的那一天，請用 --since 48h --until 24h。
replay-summary = { $replayed } 筆決策紀錄中，有 { $changed } 筆的結果會不同。
replay-turn = { $employee }，{ $policy }：{ $calls } 筆原為{ $was }，將改為{ $now }
replay-first = 第一筆：{ $call }，時間 { $at }（決策 { $id }）
replay-allow = 允許
replay-ask = 等待核准
replay-deny = 拒絕
replay-withhold = 允許但隱去部分檔案
replay-shadow = 影子政策 { $policy } 會比對到其中 { $calls } 筆。
replay-unjudged-by = 有 { $calls } 筆決策無法判斷，因為 { $policy } 會讀取紀錄中已截短或遮蔽的事實。
replay-unjudged = 有 { $calls } 筆決策無法判斷，因為紀錄只保留了部分請求，或其工具已不再以原樣釘選。
replay-unreadable = 有 { $count } 筆紀錄已損壞或不符合綱要，未能重播。可用 `cedarchest audit verify` 找出損壞之處。

## policy explain

explain-allow = 允許：{ $call }。{ $reason }
explain-ask = 需要核准：{ $call }。{ $reason }
explain-deny = 拒絕：{ $call }。{ $reason }
explain-changes = 需要改變什麼
explain-policies = 作出決定的政策
explain-facts = 事實
explain-logged = 這是決策 { $id }，時間 { $at }。
explain-spelling = 工作區路徑的規則約束該路徑的每一種寫法，所以「{ $path }」是以「{ $folded }」來比對。
explain-batch = 這次呼叫共有 { $count } 個問題，這裡顯示其中一個。
explain-gaps = 這筆紀錄有部分內容已截短或遮蔽：{ $places }
explain-unjudged = 政策可能取決於該部分，因此這裡顯示的問題未必是決定結果的那一個，也無法判斷需要改變什麼。
explain-withheld = 呼叫已執行，但有 { $count } 個路徑被隱去。
explain-differs-today = 在相同的事實下，現行政策的答案是「{ $verdict }」。需要改變的事項以現行政策為準。
explain-policy-gone = 政策 { $policy } 已不在。
explain-shadow = 影子政策 { $policy } 也比對到了，但不會強制執行。
explain-approval-suffices = 只要管理員核准即可允許。
explain-lifted-once = 符合下列條件時，{ $policy } 便不再適用：{ $change }。
explain-never-lifted = 不論事實為何，{ $policy } 都適用，必須修改或移除它。
explain-mend-policy = { $policy } 在這些事實上求值出錯，必須修正。
explain-mend-site = 站台政策必須能重新載入：{ $cause }
explain-ungranted = 必須有政策允許這個請求，但目前沒有。{ $ways }
explain-granted-once = 符合下列條件時，{ $policy } 會允許：{ $change }。
explain-no-request = 那筆決策沒有任何請求。
explain-unknown-action = 綱要中沒有適用於該主體與資源的動作 { $action }。
explain-no-decision = 決策紀錄中沒有 { $id }。`cedarchest audit tail` 會列出編號；最舊的紀錄會到期刪除。
explain-no-refusal = 最近的決策中沒有這類被拒絕的呼叫。請給決策編號，或 --agent 與 --action。
explain-no-employee = 沒有名為 { $name } 的員工。`cedarchest agent list` 會列出所有員工。
explain-no-workspace = 沒有這個 id 的工作區。`cedarchest ops computer-workspaces list` 可列出所有工作區。
explain-not-live = 只有這些動作可以試算：{ $actions }。其他動作請以編號解釋已記錄的決策。
explain-needs-workspace = 解釋 { $action } 需要工作區編號。
explain-needs-path = 解釋 { $action } 需要路徑。
explain-assumes-session = 只有所屬的閘道知道工作階段的狀態。這裡假設持有租約的工作階段正在執行且未暫停。
explain-assumes-no-session = 只有所屬的閘道知道工作階段的狀態。這裡假設員工沒有工作階段。
explain-assumes-size = 這裡假設寫入的內容只有一個位元組。

## 以文字敘述條件

words-call = { $who } 要求對{ $what } 執行 `{ $action }`
words-call-alone = { $who } 要求執行 `{ $action }`
words-and = { $left }，且{ $right }
words-or = { $left }，或{ $right }
words-is = { $left }是 { $right }
words-is-not = { $left }不是 { $right }
words-asker-is = 提出請求的是{ $who }
words-asker-is-not = 提出請求的不是{ $who }
words-below = { $left }小於 { $right }
words-at-most = { $left }不超過 { $right }
words-above = { $left }大於 { $right }
words-at-least = { $left }至少為 { $right }
words-among = { $left }在 { $right } 之中
words-not-among = { $left }不在 { $right } 之中
words-overlaps = { $left }與 { $right } 有共同項目
words-disjoint = { $left }與 { $right } 沒有共同項目
words-covers = { $left }包含 { $right } 的全部
words-does-not-cover = { $left }未包含 { $right } 的全部
words-like = { $left }符合 { $right }
words-unlike = { $left }不符合 { $right }
words-empty = { $fact }是空的
words-not-empty = { $fact }不是空的
words-present = 有提供 { $fact }
words-absent = 未提供 { $fact }
words-true = { $fact } 為真
words-false = { $fact } 為假
words-fails = 無法對 `{ $expression }` 求值，其中 { $facts }
words-valued = { $fact }（{ $value }）
words-valued-now = { $fact }（目前為 { $value }）

entity-Employee = 員工 { $id }
entity-Operator = 操作者 { $id }
entity-Maintenance = 閘道的維護程序
entity-Workspace = 工作區 { $id }
entity-Session = 工作階段 { $id }
entity-Host = 主機 { $id }
entity-Container = 容器 { $id }
entity-Card = 核准請求 { $id }
entity-Account = 帳號 { $id }
entity-ShellSession = 殼層工作階段 { $id }
entity-Team = 團隊 { $id }

policy-dashboard-needs-a-sign-in = 請先登入儀表板。
entity-Server = 伺服器 { $id }
check-no-server = 沒有名為 { $name } 的伺服器；`cedarchest server list` 會列出現有的伺服器
way-server-files = 它只約束檔案工具，而另一個 MCP 伺服器（`call_tool`）也拿到了同樣的檔案。對伺服器有效的做法：在 agent.toml 設定 `{ $hide }`，或新增伺服器時不給那個資料夾。
check-no-argument = 沒有任何已釘選的工具有 `{ $name }` 這個引數，所以對它的測試永遠不成立
explain-inexact = 引數中有無法精確表示的數字（{ $names }），所以在事實中以 0 代替。
check-no-label = 沒有任何政策會給予標籤「{ $name }」，因此不會有員工帶上它。請檢查拼法，或加入一條 `@label` 政策。
check-no-secret = 「{ $name }」不是機密的種類。種類有 { $kinds }。
way-label-command = 它只標記檔案工具，而 `cat` 之類的指令（`exec`）能讀到同樣的檔案且不會帶上標籤。有效的做法：依 `context.canRead` 所含的根目錄或資料夾，對 `exec` 加上同樣的 `@label`；或在 agent.toml 設定 `{ $hide }` 與 `max_preset = "workspace-write"`。
way-label-server = 它只標記檔案工具，而另一個 MCP 伺服器（`call_tool`）也拿到了同樣的檔案。有效的做法：對該伺服器加上同樣的 `@label`，或在 agent.toml 設定 `{ $hide }`。
way-out-connect = 瀏覽器、指令或伺服器的連線（`connect`）是一條出口，而關於此標籤的規則都沒有約束它。請一併禁止。
way-out-tool = 其他伺服器的工具（`call_tool`）能從引數帶走文字，而關於此標籤的規則都沒有約束它。請一併禁止。
way-out-full-access = 完整存取下的指令（`exec`）沒有沙箱，連線也不需詢問，而關於此標籤的規則都沒有約束它。請一併禁止該模式下的 `exec`，或在 agent.toml 設定 `max_preset = "workspace-write"`。
way-out-workspace = 共用的工作區（`write`）會把文字傳給同事；對方會帶上標籤，但只有規則也涵蓋該員工時才受約束。若要擋下，請在 `context has audience` 時禁止 `write`。
way-out-folder = 多位員工共用的資料夾（`exec`、`write_file`）會把文字傳給同事；對方會帶上標籤，但只有規則也涵蓋該員工時才受約束。若要擋下，請在 `context has audience` 時禁止這兩者。
learn-nothing = 紀錄中沒有該員工或團隊在這段時間內獲准的呼叫，因此無從學習。請檢查名稱與 `--since`。
learn-replayed = replay：在 { $replayed } 筆紀錄的呼叫中，此政策會破壞 { $broken } 筆。
learn-narrows = diff：它沒有新允許任何事，並限縮了 { $count } 個動作。
learn-widens = diff：它比先前學到的政策允許得更多，涉及 { $actions }。
learn-no-solver = diff：未執行，因為沒有安裝 cvc5。此政策只有 `forbid`，只可能限縮。
learn-next = 請先閱讀，存成檔案，再以 `cedarchest policy install FILE` 使其生效。
learn-next-again = 請先閱讀，以先前學到的那個檔名存檔，再以 `cedarchest policy install FILE` 取代它。
replay-labelled = { $policy } 會在 { $calls } 筆呼叫中給予標籤。其後的呼叫是以當時的標籤重播的，因此不會顯示新標籤會拒絕什麼。
check-label-by-root = 根目錄在該資料夾之內、之上或之外的工作階段也可能讀到它，而且不會帶上標籤。請在 `exec` 檢查 `context.canRead.contains("/the/folder")`，在 `read_file` 檢查 `context.pathAndAbove`。
prove-working = 正在證明 { $count } 項性質…
