upkeep-no-home = { $home } 沒有資料目錄。請檢查 --home，或執行 `cedarchest up` 建立。

## audit

audit-empty = { $log }：還沒有紀錄。
audit-intact = { $log }：完整，共 { $rows } 筆。
audit-intact-rotated = { $log }：完整，自第 { $first } 筆起共 { $rows } 筆；更早的紀錄已因輪替刪除。
audit-changed = { $log }：雜湊鏈中斷。第 { $seq } 筆被修改過（{ $file } 第 { $line } 行）。
audit-removed = { $log }：雜湊鏈中斷。第 { $seq } 筆被移除了（應在 { $file } 第 { $line } 行之前）。
audit-reordered = { $log }：雜湊鏈中斷。紀錄的順序被調換或重複：{ $file } 第 { $line } 行應為第 { $seq } 筆。
audit-newer = { $log }：第 { $seq } 筆由較新版的 cedarchest 寫入（{ $file } 第 { $line } 行）。請升級後再檢查。
audit-head = 鏈頭 { $hash }（第 { $seq } 筆）
audit-torn = 最後 { $bytes } 個位元組是當機留下的未完成行。這不是竄改，下次寫入時會移除。
audit-head-found = 先前保存的鏈頭 { $hash } 仍在鏈上。
audit-head-missing = 兩條鏈上都找不到先前保存的鏈頭 { $hash }：紀錄被截短或重寫，或該筆已因輪替刪除。
audit-skipped = 已略過 { $file } 中一筆無法讀取的紀錄。請執行 `cedarchest audit verify`。
