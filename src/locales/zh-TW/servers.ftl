server-added = 已釘選 { $name }，共 { $count } 個工具。要交給員工，請在其 agent.toml 的 [capabilities] 下設定 `servers = ["{ $name }"]`，或在儀表板設定。
server-pinned = 已重新釘選 { $name }，共 { $count } 個工具。
server-unchanged = 它的工具與釘選時相同。
server-removed = 已移除伺服器 { $name } 及其密鑰。
server-none = 還沒有伺服器。請用 `cedarchest server add` 新增。
server-given-to = { $count ->
    [0] 尚未交給任何員工。
   *[other] 已交給 { $names }。
}
server-has-changes = 這些工具暫不提供，直到管理員在儀表板接受，或執行 `cedarchest server pin { $name }`。
server-tool-read-only = 唯讀
server-tool-asks = 需核准
server-tool-flagged = 警告：它的定義看起來像是對模型下指令（{ $rules }）。
server-tool-unusable = 不提供：{ $cause }。
server-missing = 沒有名為 { $name } 的伺服器。`cedarchest server list` 會列出現有的伺服器。
server-lacks-secrets = 伺服器 { $name } 的密鑰需要重新輸入：{ $names }。請執行 `cedarchest server pin { $name }`，並逐一加上 `--env NAME` 或 `--header "NAME: VALUE"`。
server-changed-again = 伺服器 { $name } 在你查看之後又有變動，因此沒有做任何事。請再看一次。
server-breaks-policy = 沒有做任何變更，因為會有站台政策無法載入或失去作用：{ $cause }。請先修改或移除該政策。若要立即停用這個伺服器，請把它從員工設定的 `servers` 移除。
server-not-started = { $cause } 它的沙箱裡只有以 `--readable`、`--writable`、`--host` 與 `--env` 指定的路徑、主機與變數。
server-secret-in-the-open = 指令、網址或 `--set` 裡有看似密鑰的內容，它會被原樣儲存與顯示。請改用 `--env NAME` 或 `--header "NAME: VALUE"`。
server-no-program = PATH 裡沒有 { $name } 這個程式。請先安裝，或提供完整路徑。
server-bad-path = 無法把 { $path } 交給伺服器：{ $cause }。請指定存在的檔案或資料夾。
server-bad-host = { $host } 不是主機名稱。請寫成 example.com、*.example.com 或 host:port。
server-bad-url = { $url } 不是 http:// 或 https:// 網址。請提供伺服器 MCP 端點的完整網址。
server-needs-https = 透過 http:// 傳送時，標頭會以明文經過網路。請使用 https://。
server-bad-variable = 變數名稱只能包含 ASCII 字母、數字與 _，且不能以 CEDARCHEST_ 開頭。標頭名稱還可以包含 -，其值只能有一行。
server-bad-header = 請把標頭寫成 "NAME: VALUE"。
server-bad-set = 請寫成 `--set NAME=VALUE`。
server-unset-variable = 這裡沒有設定變數 { $name }。請先 export，再執行一次。
card-title-pin_server = 新增或重新釘選伺服器 { $subject }
card-title-remove_server = 移除伺服器 { $subject }
card-field-tools = 它的工具與差異
card-field-variable = 變數
card-field-secret_names = 密鑰
card-field-url = 網址
server-writes-a-program = { $path } 含有伺服器 { $other } 的部分程式，該伺服器會因此被拒絕。請給這個伺服器範圍較小的資料夾。
server-path-in-home = { $path } 位於閘道的主目錄內，任何伺服器都看不到。請指定其他資料夾。
server-wrong-secrets = 程式請用 `--env`，網址請用 `--header`。
