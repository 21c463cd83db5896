serve-cannot-listen = 無法在 { $address } 監聽：{ $cause }。若該處已有閘道在執行，請直接使用；否則請用 --listen 指定其他位址。
serve-no-home = { $home } 不存在。請用 `cedarchest up` 建立，或用 --home 指定其他資料目錄。
serve-plain-http = 其他機器可以連到 { $address }，而權杖與密碼的傳輸未經加密。請在前面架設 TLS 代理。
serve-stopping = 正在停止：結束工作階段並釋放租約。再送一次訊號會立即停止。

up-wrote-config = 已寫入 { $file }：工作區已開啟，執行環境為 "{ $runtime }"。
up-no-browser = 工作階段目前沒有瀏覽器：{ $cause }
up-kept-config = 沿用現有的 { $file }。
up-kept-runtime = 未套用 --runtime，因為現有的設定一律不會被更動。請在該檔案的 [computer_use] 下設定 `runtime`。
up-workspaces-off = 其中的工作區功能是關閉的。若要使用，請在 [computer_use.workspaces] 下設定 `enabled = true`。
up-added-employee = 已寫入 { $file }：員工「{ $name }」可以使用工作區。
up-connect = 把以下內容貼進代理程式的 MCP 設定即可連線（`cedarchest connect CLIENT --agent NAME` 會印出個別用戶端的格式）：
up-claude-code = 若使用 Claude Code，執行這一行即可：
up-no-employee = 目前還沒有員工。請用 `cedarchest agent add NAME --workspaces` 新增。
up-first-admin = 請用這個一次性連結建立儀表板的第一位管理員：
up-dashboard = 儀表板：{ $url }

call-no-tools = 這位員工沒有任何工具：開關未開啟，或 agent.toml 無效。可用 `cedarchest doctor` 檢查該檔案。
call-bad-json = 參數必須是一個 JSON 物件：{ $cause }

connect-no-employee = { $home } 中沒有員工 { $name }。新的資料目錄請先執行 `cedarchest up`，或執行 `cedarchest agent add { $name } --workspaces`。
connect-not-utf8 = { $path } 不是 UTF-8，無法寫進設定。請移到 UTF-8 的路徑。
connect-add-to = 請把以下內容加入 { $file }：
connect-or-run = 也可以不編輯 .mcp.json，改為加到所有專案。除非 ~/.claude/settings.json 也有 `permissions`，否則 Claude Code 使用工具前會先詢問，`claude -p` 則會拒絕：
connect-then = 接著重新啟動用戶端，並讓 `cedarchest up` 保持執行。
connect-then-run = 接著安裝第一行列出的套件、設定 OPENAI_API_KEY，讓 `cedarchest up` 保持執行，再執行 `python agent.py "你的任務"`。
