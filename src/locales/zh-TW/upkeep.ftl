upkeep-no-home = { $home } 沒有資料目錄。請檢查 --home，或執行 `cedarchest up` 建立。

## audit

audit-empty = { $log }：還沒有紀錄。
audit-intact = { $log }：完整，共 { $rows } 筆。
audit-intact-rotated = { $log }：完整，自第 { $first } 筆起共 { $rows } 筆；更早的紀錄已不再保存。
audit-changed = { $log }：雜湊鏈中斷。第 { $seq } 筆被修改過（{ $file } 第 { $line } 行）。
audit-removed = { $log }：雜湊鏈中斷。第 { $seq } 筆被移除了（應在 { $file } 第 { $line } 行之前）。
audit-reordered = { $log }：雜湊鏈中斷。紀錄的順序被調換或重複：{ $file } 第 { $line } 行應為第 { $seq } 筆。
audit-newer = { $log }：第 { $seq } 筆由較新版的 cedarchest 寫入（{ $file } 第 { $line } 行）。請升級後再檢查。
audit-head = 鏈頭 { $hash }（第 { $seq } 筆）
audit-torn = 最後 { $bytes } 個位元組是當機留下的未完成行。這不是竄改，下次寫入時會移除。
audit-head-found = 先前保存的鏈頭 { $hash } 仍在鏈上。
audit-head-missing = 兩條鏈上都找不到先前保存的鏈頭 { $hash }：紀錄被截短或重寫，或該筆已過保存期限。
audit-rows-lost = 有紀錄在保存期限前遺失。`cedarchest audit tail --event log_rows_lost` 會列出範圍與原因。處理完畢後，請從資料目錄刪除 { $file }。
audit-kept-from = { $log } 只回溯到 { $at }；更早的紀錄已不再保存。
audit-more-rows = 以上是最新的 { $shown } 筆，還有更多。請調高 -n，或以 --since 指定範圍。
audit-some-rows = 以上是 { $total } 筆中最新的 { $shown } 筆，另有 { $left } 筆未顯示。不加 -n 即可看到全部。
audit-later-rows = 以上是接下來的 { $shown } 筆，還有更多。請把最後一筆的 seq 傳給 --after，或不加 -n。
audit-routine-rows = 另有 { $count } 筆例行紀錄未顯示。加上 --all 即可看到。
audit-allowance-spent = 你的請求暫時用完了稽核紀錄的額度，因此這次未執行。請等候 { $seconds } 秒，再放慢速度繼續。
notice-rows-lost = cedarchest：有稽核紀錄在保存期限前遺失。請執行 `cedarchest doctor`。
audit-skipped = 已略過 { $file } 中一筆無法讀取的紀錄。請執行 `cedarchest audit verify`。
audit-follow-with-limit = --after 搭配 --follow 會印出每一列，加上 -n 會留下缺口。請拿掉 -n 或 --follow。
audit-after-the-end = { $log } 只到第 { $last } 列，還不到 { $after }。它被重新開始、還原或截短了。請執行 `cedarchest audit verify`，再以 --after 0 繼續。

## backup and restore

backup-contents = { $workspaces } 個工作區、{ $files } 個檔案，共 { $size }
backup-done = 已寫入 { $file }：{ $contents }。它未加密，且包含所有檔案與紀錄，請妥善保管。
backup-unprocessable = 工作區內有 { $count } 個無法處理的項目；gateway 從不讀取它們，因此未備份。
backup-skipped = 連結或特殊檔案，未備份：{ $path }
backup-incomplete = 備份不完整：{ $id } 不在備份檔中：{ $cause }。請執行 `cedarchest doctor`，修復後再備份一次。
backup-io = 處理 { $path } 時中止：{ $cause }。請排除問題後重新執行。
backup-exists = { $file } 已存在。請改用其他檔名，或加上 --overwrite。
backup-inside-home = { $file } 位於資料目錄內，會跟著資料目錄一起遺失。請改存到別處。
restore-done = 已將 { $home } 還原至 { $at } 的狀態：{ $contents }。接著請執行 `cedarchest doctor`，再執行 `cedarchest gateway`。
restore-not-a-backup = { $file } 不是 cedarchest 的備份檔，或是開頭已損毀。請指定 `cedarchest backup` 產生的原始 .tar.gz 檔。未還原任何內容。
restore-damaged = { $file } 已損毀：{ $cause }。未還原任何內容。請改用其他副本或較早的備份。
restore-newer = { $file } 的格式為 { $format }，來自較新版的 cedarchest。未還原任何內容。請升級 cedarchest。
restore-no-room = 這份備份需要 { $needed }，但磁碟只剩 { $free }。未還原任何內容。請釋出空間，或以 --home 指定別處。
policy-archives-stay-at-the-terminal = 只能在該主機的終端機上備份與還原。
policy-restore-overwrites-nothing = 資料目錄不是空的，而還原絕不覆寫既有內容。請以 --home 指定新的資料夾。
policy-fleets-are-run-from-a-terminal = 機群只能從其機器上的終端機建立與套用設定。
policy-a-home-moves-only-at-rest = 這個資料目錄仍有閘道在執行，它之後做的事會被遺漏。請停止閘道後重試。
